"""FP16's findings, the folds at borders, and edits of models that are quantized already."""

import functools
import logging

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime import quantization

import peer
from configs import configure, export, findings, ops
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, load_arrays
from qdq import Builder

IMAGES = {"image": load_arrays(EXAMPLE_SAMPLES)["image"][:4]}
example_sqnr = functools.partial(peer.example_sqnr, images=IMAGES["image"])


@pytest.mark.parametrize(
    ("numbers", "code"),
    [
        ([1e-12], "fp16-constant-vanishes"),
        ([1, 1, 1, 1, 1, -7e4], "fp16-constant-overflow"),
        ([-3.4e38], "fp16-mask-narrowed"),
        ([1, 1, 1, 1, 1, 1e-12], None),
        ([1e-7], None),
    ],
)
def test_constants_that_fp16_cannot_hold_are_named(cli, numbers, code):
    b = Builder()
    model = b.model(b.op("Max", "x", b.constant(np.float32(numbers), "bound"), name="y"))
    found = findings(cli, model, b.feeds(), nodes={"y": "fp16"}, target="builtin")
    assert list(found) == [code] * bool(code)
    assert all("“bound”" in f["message"] and f["nodes"] == ["y"] for f in found.values())
    exported = cli.json("export", cli.save(model), "--config", "config.yaml", "-o", "out.onnx")
    assert [f["code"] for f in exported["findings"]] == list(found)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_first_node_to_overflow_is_named(cli, sign):
    b = Builder(shape=(1, 2))
    product = b.op("Mul", b.op("Abs", "x"), "x", name="product")
    model = b.model(b.op("Div", "x", b.op("ReduceSum", product)))
    feeds = {"x": sign * np.float32([[300, 400]])}
    nodes = {node.output[0]: "fp16" for node in b.nodes}
    assert findings(cli, model, feeds, nodes=nodes)["fp16-overflow"]["nodes"] == ["product"]
    half = cli.export(model, "--default", "fp16")
    assert findings(cli, half, feeds)["fp16-overflow"]["severity"] == "error"


def test_an_fp16_conv_before_an_fp32_batch_norm_is_repaired(cli):
    b = Builder()
    statistics = [b.floats(4, deviation=1), b.floats(4), b.floats(4), b.constant(np.ones(4, "f"))]
    conv = b.op("Conv", "x", b.floats(4, 4, 3, 3), name="conv")
    model = b.model(
        b.op("Relu", b.op("BatchNormalization", conv, *statistics, name="norm"), name="y")
    )
    feeds, config = b.feeds(), {"default": "fp16", "nodes": {"norm": "fp32"}}
    finding = findings(cli, model, feeds, **config)["fp16-conv-fp32-batch-norm"]
    assert (finding["nodes"], finding["repair"]["summary"]) == (["conv", "norm"], "Make both FP16")
    assert ops(export(cli, model, feeds, **config)).count("Cast") == 4

    config["repairs"] = {"both-fp16": ["conv"]}
    path = export(cli, model, feeds, **config)
    assert ops(path) == ["Cast", "Conv", "BatchNormalization", "Relu", "Cast"]
    assert peer.sqnr(peer.run(path, feeds)["y"], peer.run(model, feeds)["y"]) > 55
    report = cli.json("inspect", "model.onnx", *configure(cli, feeds, **config))
    assert {node["precision"] for node in report["nodes"]} == {"fp16"}


def scatter(b):
    indices = b.constant(np.zeros(b.shape, np.int64))
    return b.op("ScatterElements", "x", indices, b.op("Neg", "x"), reduction="add", name="y")


@pytest.mark.parametrize(
    ("build", "op", "precision"),
    [
        (scatter, "ScatterElements", "fp16"),
        (lambda b: b.op("Conv", "x", b.floats(4, 4, 1, 1), name="y"), "Conv", "int8-dynamic"),
        (lambda b: b.op("Cast", b.op("ArgMax", "x", name="y"), to=1), "ArgMax", "fp16"),
    ],
)
def test_an_impossible_precision_is_an_error_by_name_and_a_note_by_rule(cli, build, op, precision):
    b = Builder()
    output = build(b)
    model, feeds = cli.save(b.model(output)), b.feeds()
    message = cli.error("inspect", model, *configure(cli, feeds, nodes={"y": precision})[:2])
    assert "“config.yaml”, line 2" in message
    assert f"“y” cannot be {precision}" in message

    rules = [{"op": op, "precision": precision}]
    config = configure(cli, feeds, rules=rules)[:2]
    found = cli.json("inspect", model, *config)["findings"]
    note = next(finding for finding in found if finding["code"] == "precision-not-taken")
    assert (note["severity"], note["nodes"]) == ("note", ["y"])
    actual = peer.run(cli.export(model, *config), feeds, optimized=True)[output]
    np.testing.assert_allclose(actual, peer.run(model, feeds)[output], atol=1e-5)


@pytest.mark.parametrize(("opset", "n_casts"), [(17, 2), (21, 0)])
def test_casts_fold_into_q_and_dq_where_those_take_fp16(cli, opset, n_casts):
    b = Builder()
    half = b.op("Tanh", b.op("Conv", "x", b.floats(4, 4, 1, 1)), name="half")
    model, feeds = (
        b.model(b.op("Conv", half, b.floats(4, 4, 1, 1), name="y"), opset=opset),
        b.feeds(),
    )
    path = export(cli, model, feeds, default="int8", nodes={"half": "fp16"})
    assert ops(path).count("Cast") == n_casts
    for actual in (peer.run(path, feeds, optimized=True), cli.run_model(path, feeds)):
        assert peer.sqnr(actual["y"], peer.run(model, feeds)["y"]) > 32


def test_cast_chains_fold_only_where_a_precision_is_asked_for(cli):
    b = Builder()
    half = b.op("Tanh", b.op("Cast", "x", to=onnx.TensorProto.FLOAT16), name="half")
    flags = b.op("Cast", b.op("IsNaN", "x"), to=onnx.TensorProto.FLOAT)
    rounded = b.op("Cast", b.op("Cast", "x", to=10), to=1)
    model = b.model(b.op("Cast", half, to=1, name="y"), b.op("Neg", flags, name="z"), rounded)
    feeds = b.feeds()
    path = export(cli, model, feeds, nodes={"half": "fp32", "z": "fp16"})
    # One for each side of the Neg, and the pair that nobody asked to change.
    assert ops(path).count("Cast") == 4
    actual = cli.run_model(path, feeds)
    np.testing.assert_allclose(actual["y"], np.tanh(feeds["x"]), atol=1e-6)
    np.testing.assert_array_equal(actual[rounded], feeds["x"].astype(np.float16))


def test_a_tensor_is_converted_once_for_each_precision(cli):
    b = Builder()
    halves = [b.op(op, "x", name=op) for op in ("Neg", "Abs")]
    layers = [b.op("Conv", "x", b.floats(4, 4, 1, 1)) for _ in range(2)]
    shape = b.op("Cast", b.op("Shape", "Neg"), to=1)
    model = b.model(b.op("Add", *halves, name="sum"), *layers, shape)
    nodes = dict.fromkeys([*halves, "sum"], "fp16")
    graph = onnx.load(export(cli, model, b.feeds(), default="int8", nodes=nodes)).graph
    assert sorted(n.op_type for n in graph.node if "x" in n.input) == ["Cast", "QuantizeLinear"]
    assert [n.op_type for n in graph.node].count("Cast") == 3


def test_the_reference_gives_raised_nodes_their_weights_back(cli):
    assert example_sqnr(cli.export(EXAMPLE_QDQ, "--default", "fp32")) < 45
    restored = cli.export(EXAMPLE_QDQ, "--default", "fp32", "--reference", EXAMPLE_FLOAT)
    assert example_sqnr(restored) > 100


def test_the_reference_undoes_a_bias_correction_too(cli):
    b = Builder()
    conv = b.op("Conv", "x", b.floats(4, 4, 3, 3), b.floats(4))
    model = b.model(b.op("Add", b.op("MatMul", conv, b.floats(4, 4)), b.floats(4), name="y"))
    feeds = {"x": b.feeds()["x"] + 1}
    quantized = export(cli, model, feeds, default="int8")
    raised = cli.export(quantized, "--default", "fp32", "--reference", "model.onnx", name="up.onnx")
    assert peer.sqnr(peer.run(raised, feeds)["y"], peer.run(model, feeds)["y"]) > 100


def test_weights_that_the_reference_lacks_stay_and_are_named(cli):
    ours, other = Builder(seed=1), Builder(seed=2)
    model = cli.save(ours.model(ours.conv(ours.pair("x", np.uint8), name="y")))
    reference = cli.save(other.model(other.op("Conv", "x", other.floats(4, 4, 3, 3))), "other.onnx")
    options = ("--default", "fp32", "--reference", reference)
    assert cli.export(model, *options).read_bytes() == cli.export(model, *options[:2]).read_bytes()
    assert "not-in-reference" in {
        f["code"] for f in cli.json("inspect", model, *options)["findings"]
    }


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.samples = iter(IMAGES["image"])

    def get_next(self):
        image = next(self.samples, None)
        return None if image is None else {"image": image[None]}


@pytest.fixture(scope="module", params=["operators", "dynamic"])
def quantized_by_peer(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("peer") / "model.onnx"
    logging.getLogger().setLevel(logging.ERROR)
    if request.param == "dynamic":
        options = {"weight_type": quantization.QuantType.QUInt8}
        quantization.quantize_dynamic(EXAMPLE_FLOAT, path, **options)
    else:
        options = {"activation_type": quantization.QuantType.QUInt8, "reduce_range": True}
        form = quantization.QuantFormat.QOperator
        quantization.quantize_static(
            EXAMPLE_FLOAT, path, Reader(), form, per_channel=True, **options
        )
    return path


def integer_ops(path):
    return [op for op in ops(path) if op.startswith(("QLinear", "QGemm")) or "Integer" in op]


def test_integer_operators_become_float(cli, quantized_by_peer):
    path = export(cli, quantized_by_peer, IMAGES, default="fp32")
    assert not peer.quantization_ops(dict.fromkeys(ops(path)))
    assert example_sqnr(path) > example_sqnr(quantized_by_peer)
    path = export(cli, quantized_by_peer, IMAGES, default="fp32", reference=str(EXAMPLE_FLOAT))
    assert example_sqnr(path) > 80


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_one_integer_operator_changes_alone(cli, quantized_by_peer, precision):
    graph = onnx.load(quantized_by_peer).graph
    conv = [node.output[0] for node in graph.node if "Conv" in node.op_type][1]
    path = export(cli, quantized_by_peer, IMAGES, nodes={conv: precision})
    assert len(integer_ops(path)) == len(integer_ops(quantized_by_peer)) - 1
    fused = peer.optimized_ops(path)
    assert fused["Conv"] + fused["FusedConv"] == 1
    assert example_sqnr(path) > example_sqnr(quantized_by_peer) - 2


def test_the_default_makes_a_dynamic_model_static(cli, quantized_by_peer):
    path = export(cli, quantized_by_peer, IMAGES, default="int8")
    assert "DynamicQuantizeLinear" not in ops(path)
    assert peer.optimized_ops(path)["QLinearConv"] == 6
    assert example_sqnr(path) > 18


@pytest.mark.parametrize(
    ("bits", "zero_points"), [(4, None), (4, "packed"), (4, "float"), (8, "packed")]
)
def test_matmul_nbits_takes_a_precision(cli, bits, zero_points):
    b = Builder(shape=(3, 40))
    inputs = [
        b.constant(b.random.integers(0, 256, (5, 3, 2 * bits), np.uint8)),
        b.constant(b.random.uniform(0.01, 0.02, 15).astype(np.float32)),
        {
            None: lambda: "",
            "packed": lambda: b.constant(
                b.random.integers(0, 256, 10 if bits == 4 else 15, np.uint8)
            ),
            "float": lambda: b.constant(b.random.uniform(6, 9, 15).astype(np.float32)),
        }[zero_points](),
    ]
    attributes = {"K": 40, "N": 5, "bits": bits, "block_size": 16, "domain": "com.microsoft"}
    b.nodes.append(
        helper.make_node("MatMulNBits", ["x", *inputs, "", b.floats(5)], ["y"], **attributes)
    )
    model, feeds = b.model("y"), b.feeds()
    for precision, least, most in (("fp32", 100, np.inf), ("fp16", 55, 90), ("int8", 30, 55)):
        path = export(cli, model, feeds, nodes={"y": precision})
        assert "MatMulNBits" not in ops(path)
        assert least < peer.sqnr(peer.run(path, feeds)["y"], peer.run(model, feeds)["y"]) <= most
