"""The cures for AVX2 saturation, and how --repair chooses among them."""

import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, tensor_info
from qdq import Builder, RandomBuilder
from qstools.peer import quantize
from saturating import (
    F32,
    S8,
    SATURATING,
    SATURATING_INSIDE,
    U8,
    X64,
    findings,
    integers,
    matmul_integer,
    network,
    rng,
)
from saturating import avx2 as avx2


def quantized_at_load(normalized=False):
    b = Builder()
    x = b.op("Conv", b.pair("x", U8, 0.02), b.floats(4, 4, 3, 3), b.floats(4))
    if normalized:
        x = b.op("BatchNormalization", x, *[b.constant(F32([1, 0.8, 1.2, 0.9]))] * 4)
    return b.model(b.pair(x, U8)), b.feeds()


def behind(prepare, fed=False):
    """A MatMul in QDQ form, whose right side is what `prepare` makes of int8 numbers."""
    b = Builder(shape=(8, 16))
    w = b.dequantized(integers(S8, 16, 16), 0.004, name="w")
    model = b.model(b.pair(b.op("MatMul", b.pair("x", U8, 0.02), prepare(b, w)), U8))
    feeds = b.feeds()
    if fed:
        feeds["w"] = b.constants["w"]
        del model.graph.initializer[0]
        model.graph.input.append(tensor_info("w", (16, 16), S8))
    return model, feeds


def scaled_outside():
    """As ONNX Runtime's dynamic quantizer writes a MatMul."""
    b = Builder(shape=(8, 16))
    b.nodes.append(helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "step", "zero"]))
    sums = b.op("MatMulInteger", "q", b.constant(integers(S8, 16, 12)), "zero", b.constant(S8(0)))
    steps = b.op("Mul", "step", b.constant(F32(0.004)))
    model = b.model(b.op("Mul", b.op("Cast", sums, to=onnx.TensorProto.FLOAT), steps))
    return onnx.shape_inference.infer_shapes(model), b.feeds()


CURABLE = {
    **SATURATING,
    **SATURATING_INSIDE,
    "qdq": network(),
    "qdq-int8": network(S8),
    "qdq-per-tensor": network(axis=None),
    "qdq-opset-12": network(axis=None, opset=12),
    "qdq-asymmetric": network(w_zero=-9),
    "scaled-outside": scaled_outside(),
    "transposed": behind(lambda b, w: b.op("Transpose", w)),
    "fed": behind(lambda b, w: w, fed=True),
    "fed-zero-point": matmul_integer((7, 33), (33, 19), fed=(0, 1, 3)),
}


def products(model):
    return {op: n for op, n in peer.optimized_ops(model).items() if op not in ("Cast", "Add")}


@pytest.mark.parametrize("cure", ["uint8", "rescale"])
@pytest.mark.parametrize("name", CURABLE)
def test_the_peer_is_exact_after_a_cure(cli, avx2, name, cure):
    model, feeds = CURABLE[name]
    [before] = cli.run_model(model, feeds, *X64).values()
    [saturated] = avx2(model, feeds).values()
    cured = cli.export(model, *X64, "--saturation", cure)
    [exact] = cli.run_model(cured, feeds, *X64).values()
    [found] = avx2(cured, feeds).values()

    assert not np.array_equal(saturated, before)
    if name in SATURATING_INSIDE:
        assert peer.sqnr(found, exact) > 100
    else:
        np.testing.assert_array_equal(found, exact)
    assert findings(cli, cured) == []
    assert products(cured) == products(model)
    if cure == "uint8":
        np.testing.assert_array_equal(exact, before)
    else:
        # Weights keep about 40 dB, and outputs that are rounded to 8 bits somewhat less.
        centre = np.median(before)
        assert peer.sqnr(exact - centre, before - centre) > 25


@pytest.mark.parametrize("seed", range(int(os.environ.get("QS_RANDOM_GRAPHS", "20"))))
def test_no_random_graph_saturates_after_its_repair(cli, avx2, seed):
    builder = RandomBuilder(seed)
    model, feeds = builder.build(), builder.feeds()
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8 and len(tensor.dims) > 1:
            tensor.CopyFrom(numpy_helper.from_array(2 * numpy_helper.to_array(tensor), tensor.name))
    cured = cli.export(model, "--target", peer.TARGET, "--repair")
    assert findings(cli, cured) == []
    # Other operators may round a tie differently.
    [exact] = cli.run_model(cured, feeds, "--target", peer.TARGET).values()
    assert peer.sqnr(*avx2(cured, feeds).values(), exact) > 30


@pytest.mark.parametrize("name", ["attention", "lstm", "lstm-per-channel", "scaled-outside"])
def test_dynamic_operators_can_keep_their_speed(cli, name):
    command = ("export", cli.save(CURABLE[name][0]), "-o", "out.onnx", *X64)
    counts = cli.json(*command, "--saturation", "rescale")["saturation"]
    assert (counts["rescaled"], counts["exact"], counts["nodes"]) == (1, 0, 0)


@pytest.mark.parametrize("normalized", [False, True])
def test_float_weights_are_kept_from_being_quantized_at_load(cli, avx2, normalized):
    model, feeds = quantized_at_load(normalized)
    [expected] = peer.run(model, feeds).values()
    cured = cli.export(model, *X64, "--repair")
    assert "QLinearConv" in peer.optimized_ops(model)
    assert "QLinearConv" not in peer.optimized_ops(cured)
    for outputs in (peer.run(cured, feeds), avx2(cured, feeds)):
        np.testing.assert_array_equal(*outputs.values(), expected)
    assert findings(cli, cured) == []


def test_branches_still_share_their_weights_after_the_cure(cli):
    graph = onnx.load(cli.export(SATURATING["in-branches"][0], *X64, "--repair")).graph
    graphs = [graph, *(a.g for node in graph.node for a in node.attribute)]
    assert [t.dims for g in graphs for t in g.initializer if len(t.dims) == 2] == [[33, 19]]


def stored_weights(path, layer):
    graph = onnx.load(path).graph
    makers = {node.output[0]: node for node in graph.node}
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    w, scale = (arrays[name] for name in makers[makers[layer].input[1]].input[:2])
    return w, w * scale.reshape(-1, *[1] * (w.ndim - 1))


def test_rescaling_loses_what_it_says(cli):
    model, _ = network()
    [finding] = [f for f in findings(cli, model) if f["nodes"] == ["c"]]
    source, cured = cli.save(model), cli.export(model, *X64, "--saturation", "rescale")
    w, real = stored_weights(cured, "c")

    loss = peer.sqnr(real, stored_weights(source, "c")[1])
    assert finding["other_repairs"][0]["loss_db"] == pytest.approx(loss, abs=0.01)
    pairs = w.transpose(0, 2, 3, 1).reshape(6, -1)[:, :44].reshape(6, -1, 2).sum(2, dtype=int)
    assert set(np.abs(pairs).max(1)) <= {126, 127, 128}
    assert np.array_equal(stored_weights(cured, "safe")[0], stored_weights(source, "safe")[0])


def test_rescaling_keeps_the_sum_of_each_filter(cli):
    model, _ = network()
    cured = cli.export(model, *X64, "--saturation", "rescale")
    w, real = stored_weights(cured, "g")
    steps = np.abs(real).max(1) / np.abs(w).max(1)
    drift = (real - stored_weights(cli.save(model), "g")[1]).sum(1) / steps
    # Plain rounding of 140 weights would leave a variance of 140 / 12.
    assert np.mean(drift**2) < 1


@pytest.mark.parametrize("options", [("--saturation", "uint8"), ("--repair",)])
def test_the_samples_spare_no_node_and_the_config_keeps_the_cures(cli, options):
    model, feeds = network()
    np.savez(cli.folder / "data.npz", **feeds)
    cured = cli.export(model, *X64, *options, "--data", "data.npz", "--save-config", "c.yaml")
    assert findings(cli, cured) == []
    assert stored_weights(cured, "safe")[0].dtype == S8
    again = cli.export(model, "--config", "c.yaml", name="again.onnx")
    assert again.read_bytes() == cured.read_bytes()


IMAGES = np.load(EXAMPLE_SAMPLES)["image"]


@pytest.mark.parametrize("with_samples", [False, True])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_repair_keeps_accuracy_and_speed(cli, avx2, is_dynamic, per_channel, with_samples):
    source, seen, unseen = cli.folder / "source.onnx", IMAGES[:48], IMAGES[-128:]
    if is_dynamic:
        quantize_dynamic(EXAMPLE_FLOAT, source, ["MatMul", "Gemm"], per_channel=per_channel)
    else:
        quantize(EXAMPLE_FLOAT, source, {"image": seen}, per_channel=per_channel)
    np.save(cli.folder / "seen.npy", seen)
    data = ("--data", "seen.npy") if with_samples else ()
    report = cli.json("export", source, "-o", "out.onnx", *X64, "--repair", *data)["saturation"]

    assert report["nodes_before"] == len(findings(cli, source)) > 0
    assert report["nodes"] == len(findings(cli, cli.folder / "out.onnx")) == 0
    assert report["cured"] == report["rescaled"] + report["exact"]
    assert report["rescaled"] > report["exact"]
    assert report["loss_from"] == ("samples" if with_samples else "random")
    assert 0 < report["loss_db"] <= 1.5
    found = avx2(cli.folder / "out.onnx", *({"image": x[None]} for x in unseen))["logits"]
    expected = peer.run_each(EXAMPLE_FLOAT, "image", unseen)
    assert peer.sqnr(found, expected) > peer.example_sqnr(source, unseen) - 1.5


def two_heads():
    """Two outputs, of which one is coarsely rounded, and the other has only its weights' error."""
    b = Builder(shape=(16, 64))
    x = b.pair("x", U8, 0.03)
    weights = [b.dequantized(integers(S8, 64, 64), 0.002, name=name) for name in ("w0", "w1")]
    coarse = b.pair(b.op("MatMul", x, weights[0], name="coarse"), U8, 1.0)
    # On these inputs the Q loses nothing.
    feeds = {"x": (rng.integers(-120, 120, (8, 16, 64)) * F32(0.03)).astype(F32)}
    return b.model(coarse, b.op("MatMul", x, weights[1], name="fine")), feeds


def test_repair_is_exact_where_rescaling_would_cost(cli):
    model, feeds = two_heads()
    np.savez(cli.folder / "data.npz", **feeds)
    command = ("export", cli.save(model), "-o", "out.onnx", *X64, "--repair", "--data", "data.npz")
    text = " ".join(cli(*command).stdout.split())
    types = [stored_weights(cli.folder / "out.onnx", n)[0].dtype for n in ("coarse", "fine")]
    assert types == [S8, U8]
    assert "1 tensor is rescaled" in text
    assert "about 0.0 dB, judged on the samples" in text
    assert "1 tensor gets an exact cure" in text

    forced = cli.json(*command, "--saturation", "rescale")["saturation"]
    # Steps of nearly twice the size add nearly four times the noise.
    assert forced["loss_db"] == pytest.approx(10 * np.log10(1 + 3.5), abs=1)


def test_a_model_that_cannot_run_is_judged_by_its_weights(cli):
    b = Builder(shape=(4, 64))
    few, many = integers(S8, 64, 64) // 2, integers(S8, 64, 64)
    few[:2, 0] = 100
    x = b.op("Mystery", "x", domain="custom")
    for name, w in (("few", few), ("many", many)):
        x = b.op("MatMul", b.pair(x, U8), b.dequantized(w, 0.002), name=name)
    command = ("export", cli.save(b.model(b.pair(x, U8))), "-o", "out.onnx", *X64, "--repair")
    report = cli.json(*command)["saturation"]
    assert [stored_weights(cli.folder / "out.onnx", n)[0].dtype for n in ("few", "many")] == [
        S8,
        U8,
    ]
    assert report["loss_from"] == "weights"
    assert report["loss_db"] == pytest.approx(10 * np.log10(1 + (200 / 127) ** 2 / 64))


def test_random_samples_fit_free_sizes_and_stay_out_of_loops(cli):
    model, _ = network()
    del model.graph.output[:]
    del model.graph.node[[node.op_type for node in model.graph.node].index("Flatten") :]
    result = model.graph.node[-1].output[0]
    model.graph.output.append(tensor_info(result, None))
    model.graph.input[0].CopyFrom(tensor_info("x", ["batch", 5, "height", "width"]))
    command = ("-o", "out.onnx", *X64, "--saturation", "rescale")
    assert cli.json("export", cli.save(model), *command)["saturation"]["loss_from"] == "random"

    ports = [tensor_info("i", [], np.int64), tensor_info("on", [], bool), tensor_info("v", None)]
    body = helper.make_graph([], "endless", ports, ports[1:])
    model.graph.initializer.append(numpy_helper.from_array(np.array(True), "true"))
    model.graph.node.append(helper.make_node("Loop", ["", "true", result], ["last"], body=body))
    model.graph.output[0].name = "last"
    assert cli.json("export", cli.save(model), *command)["saturation"]["loss_from"] == "weights"


def test_vnni_needs_no_finding_no_cure_and_no_narrow_weights(cli):
    vnni = ("--target", "ort-x64+vnni")
    assert findings(cli, EXAMPLE_QDQ, *vnni) == []
    for options in (("--repair",), ("--repair", "--saturation", "rescale")):
        report = cli.json("export", EXAMPLE_QDQ, "-o", "out.onnx", *vnni, *options)
        assert report["repairs"] > 0
        assert report["saturation"]["cured"] == report["saturation"]["nodes"] == 0
    assert len(findings(cli, cli.folder / "out.onnx")) > len(findings(cli, EXAMPLE_QDQ))
    options = ("--default", "int8", "--calibration-data", EXAMPLE_SAMPLES)
    assert findings(cli, cli.export(EXAMPLE_FLOAT, *vnni, *options)) != []


def test_our_own_int8_is_free_of_it(cli):
    options = ("--default", "int8", "--calibration-data", EXAMPLE_SAMPLES)
    assert findings(cli, cli.export(EXAMPLE_FLOAT, *X64, *options)) == []
    assert findings(cli, cli.export(EXAMPLE_FLOAT, "--target", "builtin", *options)) != []


def test_our_own_batched_weights_of_odd_depth_are_free_of_it(cli):
    b = Builder(shape=(3, 4, 5))
    weights = np.zeros((3, 5, 2), F32)
    weights[1, :2] = 1
    model = b.model(b.op("MatMul", "x", b.constant(weights)))
    np.savez(cli.folder / "data.npz", **b.feeds())
    exported = cli.export(model, *X64, "--default", "int8", "--calibration-data", "data.npz")
    assert "MatMulIntegerToFloat" in cli.json("inspect", exported, *X64)["predicted"]
    assert findings(cli, exported) == []
