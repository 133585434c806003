"""Seeded random configs: each export is valid, loads in the peer, and is what we run.

QS_SEEDS=N tries N seeds on every model, the large ones too, in place of the quick selection.
"""

import csv
import os
import platform
import re

import numpy as np
import onnx
import pytest
import yaml

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, load_arrays
from qdq import CHANNELS, SHAPE, Builder

SEEDS = int(os.environ.get("QS_SEEDS", 0))
QUICK_NETS = ["net_kws_fp32", "net_bert_toy", "net_tcn_conv1d_espdl", "net_cnn_image_classifier"]
QUICK_NETS += ["qdq_net_kws_static", "qop_net_kws", "fp16_layernorm_casts"]
LARGE_NETS = ["net_espcn_float", "net_super_resolution", "net_yolox_nano", "net_magika_v3_3"]
LARGE_NETS += ["net_gpt2_past_3069_nodes", "qdq_net_mobilenet_pytorch", "qdq_multi_consumer_dq"]
LARGE_NETS += ["net_gtcrn_gru_stream", "qdq_int16_opset21", "qdq_fp16_scales_duplicate_pairs"]
OPTIONS = {
    "per_channel": [True, False],
    "bias_correction": [True, False],
    "equalization": [True, False],
    "smoothing": [False, 0.5, 0.8],
    "method": ["minmax", "percentile", "entropy", "mse"],
}
# What a random choice earns by itself, however well it is carried out.
ASKED_FOR = re.compile("fp16-.*|rounds-to-zero|kept-float|concat-ranges")


def random_config(random, nodes):
    def pick(choices):
        return choices[random.integers(len(choices))]

    def precision(op):
        return pick(["keep", "fp32", "fp16", "int8", "int8"] + ["int8-dynamic"] * (op == "MatMul"))

    def options():
        return {key: pick(values) for key, values in OPTIONS.items() if random.random() < 0.3}

    share = pick([0, 0.1, 0.5])
    ops = [pick(nodes)["op"] for _ in range(random.integers(4))]
    return {
        "version": 1,
        "default": pick(["keep", "fp32", "fp16", "int8", "int8", "int8", "int8-dynamic"]),
        "rules": [{"match": "*", "precision": "int8", **options()}] * (random.random() < 0.15)
        + [{"op": op, "precision": precision(pick([op, "MatMul"]))} for op in ops]
        + [{"match": "*", "bias_correction": True, **options()}],
        "nodes": {n["id"]: precision(n["op"]) for n in nodes if random.random() < share},
    }


def is_valid(path):
    try:
        onnx.checker.check_model(onnx.load(path), full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def warnings_of(report):
    return {f["code"] for f in report["findings"] if f["severity"] != "note"}


def joined(outputs):
    return np.concatenate([np.ravel(outputs[name]).astype(np.float64) for name in sorted(outputs)])


def check_random_config(cli, model, feeds, seed):
    model = cli.save(model)
    source = cli.json("inspect", model)
    nodes = [node for node in source["nodes"] if node["precision"] not in (None, "keep")]
    config = random_config(np.random.default_rng(seed), nodes)
    (cli.folder / "config.yaml").write_text(yaml.safe_dump(config))
    np.savez(cli.folder / "samples.npz", **feeds)
    calibrated = ("--config", "config.yaml", "--calibration-data", "samples.npz")
    path = cli.export(model, *calibrated, "--save-config", "saved.yaml")

    if is_valid(model):
        onnx.checker.check_model(onnx.load(path), full_check=True)
    again = cli.export(model, "--config", "saved.yaml", name="again.onnx")
    assert again.read_bytes() == path.read_bytes()

    report = cli.json("inspect", model, "--config", "saved.yaml", "--data", "samples.npz")
    warnings = warnings_of(report)
    if not any(node["precision"] == "int8" for node in nodes):
        assert {code for code in warnings if not ASKED_FOR.fullmatch(code)} <= warnings_of(source)
        check_layers_run_as_chosen(path, report)

    exact, theirs = joined(peer.run(model, feeds)), joined(peer.run(path, feeds))
    fused = joined(peer.run(path, feeds, optimized=True))
    ours = joined(cli.run_model(model, feeds, "--config", "saved.yaml"))
    assert ours.shape == theirs.shape == fused.shape
    # The peer hides FP16's faults, and two infinities cannot be compared.
    if not warnings & {"fp16-overflow", "fp16-constant-vanishes", "rounds-to-zero"}:
        # One flipped rounding spreads, so two runs may differ as much as each does from float.
        assert peer.sqnr(ours, theirs) > min(30, peer.sqnr(theirs, exact) - 3)


def check_layers_run_as_chosen(path, report):
    if platform.machine() != "x86_64":
        return
    counts = peer.optimized_ops(path)
    quantized = [node["op"] for node in report["nodes"] if "int8" in (node["precision"] or "")]
    products = ("QGemm", "QLinearMatMul", "MatMulIntegerToFloat", "DynamicQuantizeMatMul")
    n_products = sum(counts[op] for op in (*products, "MatMulInteger"))
    assert counts["QLinearConv"] == quantized.count("Conv")
    assert n_products == quantized.count("MatMul") + quantized.count("Gemm")


class FloatBuilder(Builder):
    """A float network of the patterns that the quantizer treats specially."""

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def scalar(self, number):
        return self.constant(np.float32(number))

    def reshape(self, x, *shape):
        return self.op("Reshape", x, self.constant(np.array(shape)))

    def activation(self, x):
        low, high = self.pick((0, 6), (-1, 1), (0.5, 2))
        return self.pick(
            lambda: x,
            lambda: self.op("Relu", x),
            lambda: self.op("Relu", x),
            lambda: self.op("Clip", x, self.scalar(low), self.scalar(high)),
            lambda: self.op("Mul", x, self.op(self.pick("Sigmoid", "HardSigmoid"), x)),
            lambda: self.op(self.pick("LeakyRelu", "Tanh", "Softmax"), x),
        )()

    def add_conv(self, x):
        group = self.pick(1, 1, 2, CHANNELS)
        inputs = [self.floats(CHANNELS, CHANNELS // group, 3, 3), self.floats(CHANNELS)]
        y = self.op("Conv", x, *inputs[: self.pick(1, 2)], group=group, pads=[1] * 4)
        if self.random.random() < 0.3:
            variance = self.constant(self.random.uniform(0.5, 2, CHANNELS).astype(np.float32))
            statistics = [self.floats(CHANNELS, deviation=1) for _ in range(3)]
            y = self.op("BatchNormalization", y, *statistics, variance)
        return self.activation(y)

    def add_linear(self, x):
        weights = self.floats(6, 6)
        y = self.op("MatMul", x, self.pick(lambda w: w, lambda w: self.op("Transpose", w))(weights))
        return self.activation(self.op("Add", self.floats(6), y) if self.pick(0, 1, 1) else y)

    def add_gemm(self, x):
        attributes = self.pick({}, {"transB": 1}, {"alpha": 0.5, "beta": 2.0})
        bias = self.floats(*self.pick([6], [1, 6], [1]))
        flat = self.reshape(x, -1, 6)
        y = self.activation(self.op("Gemm", flat, self.floats(6, 6), bias, **attributes))
        if self.random.random() < 0.3:
            y = self.op("Add", self.op("MatMul", y, self.floats(6, 6)), flat)
        return self.op("Reshape", y, self.op("Shape", x))

    def add_binary(self, x):
        other = self.pick(*self.tensors, self.floats(CHANNELS, 1, 1, deviation=1))
        op = self.pick("Add", "Add", "Mul", "Sub", *["MatMul"] * (other in self.tensors))
        return self.activation(self.op(op, x, other))

    def add_movement(self, x):
        if self.random.random() < 0.4:
            return self.op("Transpose", x, perm=[0, 1, 3, 2])
        op = self.pick("MaxPool", "AveragePool")
        return self.activation(self.op(op, x, kernel_shape=[3, 3], pads=[1] * 4))

    def add_concat(self, x):
        joined = self.op("Concat", x, self.pick(*self.tensors), axis=1)
        return self.op("Slice", joined, *[self.constant(np.array([n])) for n in (2, 6, 1)])

    def build(self):
        self.tensors = ["x"]
        layers = [self.add_conv] * 3 + [self.add_linear, self.add_binary] * 2
        layers += [self.add_gemm, self.add_movement, self.add_concat]
        for _ in range(self.random.integers(3, 9)):
            self.tensors.append(self.pick(*layers)(self.tensors[-1]))
        outputs = dict.fromkeys([self.tensors[-1], self.pick(*self.tensors[1:])])
        self.shape = (self.pick(1, 1, "batch"), *SHAPE[1:])
        model = self.model(*outputs, opset=self.pick(11, 13, 17, 21))
        for output in model.graph.output:
            output.type.CopyFrom(model.graph.input[0].type)
        self.shape = SHAPE
        return model


@pytest.mark.parametrize("seed", range(10 * SEEDS or 20))
def test_random_networks(cli, seed):
    b = FloatBuilder(seed)
    check_random_config(cli, b.build(), b.feeds(), seed)


@pytest.mark.parametrize("model", [EXAMPLE_FLOAT, EXAMPLE_QDQ], ids=["float", "quantized"])
@pytest.mark.parametrize("seed", range(SEEDS or 3))
def test_the_example(cli, model, seed):
    image = load_arrays(EXAMPLE_SAMPLES)["image"][seed % 400][None]
    check_random_config(cli, model, {"image": image}, seed)


def wild_feeds(wild, name, random):
    with (wild / "SOURCES.tsv").open() as table:
        row = next(row for row in csv.DictReader(table, delimiter="\t") if row["file"] == name)
    feeds = {}
    for entry in row["inputs"].split("; "):
        input, dtype, dims, fixed = re.fullmatch(r"(.*):(\w+)\[(.*)\](?:=(.*))?", entry).groups()
        shape = [int(dim) for dim in dims.split(",") if dim]
        numbers = random.normal(0, 1, shape) if "float" in dtype else random.integers(0, 2, shape)
        feeds[input] = np.asarray(np.full(shape, float(fixed)) if fixed else numbers, dtype)
    return feeds


@pytest.mark.parametrize("name", QUICK_NETS + LARGE_NETS * bool(SEEDS))
@pytest.mark.parametrize("seed", range(SEEDS or 1))
def test_wild_networks(cli, wild, name, seed):
    seed = [seed, *name.encode()]
    feeds = wild_feeds(wild, f"{name}.onnx", np.random.default_rng(seed))
    check_random_config(cli, wild / f"{name}.onnx", feeds, seed)
