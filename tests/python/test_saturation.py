"""AVX2 saturation: its emulation, its finding and its cures."""

import os
import platform

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, make_model, tensor_info
from qdq import Builder, RandomBuilder
from qstools import without_vnni
from qstools.peer import quantize

U8, S8, F32 = np.uint8, np.int8, np.float32
EMULATE = ("--emulate", "avx2-saturation")
X64 = ("--target", "ort-x64")
FIGURES = ("wrong_share", "largest_error", "output_sqnr_db")
rng = np.random.default_rng(0)


def integers(dtype, *shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def single(op, inputs, result, fed=(0,), **attributes):
    """A model of one node, and its feeds."""
    arrays = {f"i{i}": np.asarray(array) for i, array in enumerate(inputs) if array is not None}
    feeds = {f"i{i}": arrays.pop(f"i{i}") for i in fed}
    names = ["" if array is None else f"i{i}" for i, array in enumerate(inputs)]
    domain = "" if onnx.defs.has(op) else "com.microsoft"
    node = helper.make_node(op, names, ["y"], domain=domain, **attributes)
    infos = [tensor_info(name, array.shape, array.dtype) for name, array in feeds.items()]
    return make_model([node], infos, [tensor_info("y", None, result)], arrays), feeds


def two_products():
    return single("MatMulInteger", [U8([[250, 243]]), S8([[127], [35]]), U8(121)], np.int32)


@pytest.fixture(scope="session")
def avx2():
    """Runs a model in a default session of ONNX Runtime, on the kernels that saturate."""
    if platform.machine() != "x86_64":
        pytest.skip("needs ONNX Runtime's x86 kernels")
    with without_vnni.start() as child:

        def run(model, *samples):
            stored = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
            return child.call(without_vnni.run, stored, samples)

        assert run(*two_products())["y"].item() == 13165
        yield run


def findings(cli, model, *options, feeds=None, command="inspect"):
    if feeds:
        np.savez(cli.folder / "data.npz", **feeds)
        options += ("--data", "data.npz")
    report = cli.json(command, cli.save(model), *X64, *options)
    return [f for f in report["findings"] if f["code"] == "avx2-saturation"]


def test_integer_product_by_hand(cli):
    model, feeds = two_products()
    assert cli.run_model(model, feeds)["y"].item() == 20653
    assert cli.run_model(model, feeds, *X64)["y"].item() == 20653
    assert cli.run_model(model, feeds, *EMULATE)["y"].item() == 13165

    [finding] = findings(cli, model, feeds=feeds)
    assert (finding["severity"], finding["nodes"], finding["tensor"]) == ("error", ["y"], "i1")
    assert finding["saturation"] == {
        "wrong_share": 1,
        "largest_error": 20653 - 13165,
        "output_sqnr_db": pytest.approx(peer.sqnr(13165, 20653), abs=1e-3),
        "output_overflow": False,
        "output_measured": True,
    }


def test_gemm_by_hand(cli):
    a, b = U8([[210, 198, 234]]), S8([[-81], [-80], [127]])
    model, feeds = single("QGemm", [a, F32(0.01), U8(0), b, F32(0.01), S8(0)], F32)
    assert cli.run_model(model, feeds)["y"].item() == pytest.approx(-0.3132, abs=1e-6)
    assert cli.run_model(model, feeds, *EMULATE)["y"].item() == pytest.approx(-0.3050, abs=1e-6)
    assert [f["severity"] for f in findings(cli, model)] == ["warning"]


def conv(x, w, types=(U8, S8), w_zero=0, fed=(0,), **attributes):
    scales = rng.uniform(0.001, 0.002, w[0]).astype(F32)
    bias = rng.integers(-9000, 9000, w[0], np.int32)
    inputs = [integers(types[0], *x), F32(0.1), types[0](121), integers(types[1], *w), scales]
    inputs += [np.full(w[0], w_zero, types[1]), F32(0.2), types[0](100), bias]
    return single("QLinearConv", inputs, types[0], fed, **attributes)


def conv_integer(x, w, types, **attributes):
    inputs = [integers(types[0], *x), integers(types[1], *w), types[0](101), types[1](7)]
    return single("ConvInteger", inputs, np.int32, **attributes)


def matmul_integer(a, b, types=(U8, S8), fed=(0,)):
    inputs = [integers(types[0], *a), integers(types[1], *b), types[0](121), types[1](5)]
    return single("MatMulInteger", inputs, np.int32, fed)


def matmul(a, b, fed=(0,)):
    inputs = [integers(U8, *a), F32(0.1), U8(121), integers(S8, *b), F32(0.002), S8(-3)]
    return single("QLinearMatMul", [*inputs, F32(0.2), U8(128)], U8, fed)


def gemm(a, b, **attributes):
    n = b[0] if attributes.get("transB") else b[1]
    inputs = [integers(U8, *a), F32(0.1), U8(121), integers(S8, *b), F32(0.002), S8(0)]
    inputs += [rng.integers(-9000, 9000, n, np.int32), F32(0.2), U8(128)]
    return single("QGemm", inputs, U8, **attributes)


def to_float(a, b):
    inputs = [integers(U8, *a), integers(S8, *b), F32([0.5]), F32([0.25]), U8([121]), S8([0])]
    return single("MatMulIntegerToFloat", inputs, F32)


def attention(length):
    """With a single position, its output is exactly the projected values."""
    inputs = [integers(U8, 2, length, 33), integers(S8, 33, 36), np.zeros(36, F32), F32(1 / 64)]
    inputs += [F32(1 / 512), None, U8(121), S8(0)]
    return single("QAttention", inputs, F32, num_heads=3)


def lstm(directions, *columns, safe_input_weights=False, **attributes):
    w = integers(S8, directions, 15, 32) // (2 if safe_input_weights else 1)
    inputs = [rng.normal(0, 1, (4, 2, 15)).astype(F32), w, integers(S8, directions, 8, 32)]
    inputs += [None] * 5
    for _ in range(2):
        scale = rng.uniform(0.002, 0.004, (directions, *columns)).astype(F32)
        inputs += [scale, np.zeros(scale.shape, S8)]
    direction = "bidirectional" if directions == 2 else "forward"
    return single(
        "DynamicQuantizeLSTM", inputs, F32, hidden_size=8, direction=direction, **attributes
    )


def linear_lstm():
    """Its gates stand open and its activations are linear, and its scales are powers of two, so
    floats round nothing."""
    x = rng.integers(0, 256, (1, 2, 15)).astype(F32)
    x[0, 0, :2] = 0, 255
    state = rng.integers(0, 256, (1, 2, 8)).astype(F32)
    state[0, 0, :2] = 0, 255
    inputs = [x, integers(S8, 1, 15, 32), integers(S8, 1, 8, 32), None, None, state, None, None]
    inputs += [F32([1 / 1024]), S8([0])] * 2
    functions = {"activation_alpha": [0.0, 1.0, 1.0], "activation_beta": [1.0, 0.0, 0.0]}
    return single(
        "DynamicQuantizeLSTM", inputs, F32, hidden_size=8, activations=["Affine"] * 3, **functions
    )


def in_branches(model, feeds):
    """The same node in both branches of an If, which share its weights."""
    [node] = model.graph.node
    branches = {}
    for name in ("then_branch", "else_branch"):
        inner = onnx.NodeProto()
        inner.CopyFrom(node)
        inner.output[0] = name
        output = helper.make_value_info(name, model.graph.output[0].type)
        branches[name] = helper.make_graph([inner], name, [], [output])
    model.graph.input.append(tensor_info("choice", (1,), bool))
    node.CopyFrom(helper.make_node("If", ["choice"], ["y"], **branches))
    return model, {**feeds, "choice": np.array([True])}


def in_function(model, feeds):
    [node] = model.graph.node
    function = helper.make_function("local", "F", node.input, ["y"], [node], model.opset_import)
    model.functions.append(function)
    model.opset_import.append(helper.make_opsetid("local", 1))
    node.CopyFrom(helper.make_node("F", node.input, ["y"], domain="local"))
    return model, feeds


PADS = {"pads": [1, 2, 0, 1]}
SATURATING = {
    "conv-odd-channels": conv((1, 3, 9, 8), (19, 3, 3, 3), **PADS),
    "conv-symmetric": conv((2, 8, 7, 7), (32, 8, 3, 3), strides=[2, 1], **PADS),
    "conv-pointwise": conv((1, 21, 5, 5), (7, 21, 1, 1)),
    "conv-dilated": conv((1, 5, 9, 9), (6, 5, 3, 2), dilations=[2, 2], w_zero=4, **PADS),
    "conv-groups": conv((1, 9, 6, 6), (6, 3, 3, 3), group=3, **PADS),
    "conv-multiplier": conv((1, 4, 6, 6), (8, 1, 3, 3), group=4, **PADS),
    "conv-1d": conv((1, 5, 17), (4, 5, 3), pads=[1, 1]),
    "conv-fed-weights": conv((1, 3, 6, 6), (5, 3, 3, 3), fed=(0, 3)),
    "conv-integer": conv_integer((1, 5, 6, 6), (18, 5, 3, 3), (S8, U8), **PADS),
    "conv-integer-depthwise": conv_integer((1, 4, 6, 6), (4, 1, 3, 3), (S8, U8), group=4),
    "vector": matmul_integer((1, 1031), (1031, 35)),
    "matrix": matmul_integer((7, 33), (33, 130)),
    "two-activations": matmul_integer((2, 7, 9), (2, 9, 17), fed=(0, 1)),
    "matmul": matmul((2, 13, 31), (31, 18)),
    "matmul-batched": matmul((3, 5, 7), (3, 7, 18)),
    "gemm": gemm((5, 27), (27, 9)),
    "gemm-transposed": gemm((27, 5), (9, 27), transA=1, transB=1),
    "to-float": to_float((5, 27), (27, 9)),
    "attention": attention(1),
    "lstm-linear": linear_lstm(),
    "in-branches": in_branches(*matmul_integer((7, 33), (33, 19))),
    "in-function": in_function(*matmul_integer((7, 33), (33, 19))),
}
# These go on in floats, where two right programs differ in the last bits.
SATURATING_INSIDE = {
    "attention-long": attention(5),
    "lstm": lstm(1),
    "lstm-both-ways": lstm(2),
    "lstm-per-channel": lstm(2, 32),
    "lstm-state-alone": lstm(1, safe_input_weights=True),
}
EXACT = {
    "depthwise": conv((1, 5, 6, 6), (5, 1, 3, 3), group=5, **PADS),
    "one-channel": conv((1, 1, 16, 16), (1, 1, 5, 5)),
    "uint8-weights": conv((1, 4, 6, 6), (5, 4, 3, 3), (U8, U8), w_zero=120),
    "int8-input": conv((1, 4, 6, 6), (5, 4, 3, 3), (S8, S8)),
    "conv-integer": conv_integer((1, 5, 6, 6), (18, 5, 3, 3), (U8, S8)),
    "matrix-uint8": matmul_integer((7, 33), (33, 19), (U8, U8)),
}


@pytest.mark.parametrize("name", SATURATING)
def test_emulation_equals_the_peer(cli, avx2, name):
    model, feeds = SATURATING[name]
    expected = avx2(model, feeds)["y"]
    exact = cli.run_model(model, feeds)["y"]
    assert not np.array_equal(exact, expected)
    for env in ({}, {"QS_ISA": "scalar"}):
        found = cli.run_model(model, feeds, *EMULATE, "--threads", 2, env=env)["y"]
        np.testing.assert_array_equal(found, expected)

    [finding] = findings(cli, model, feeds=feeds)
    errors = np.abs(exact.astype(float) - expected)
    zero_point = 0 if exact.dtype != U8 else 100 if name.startswith("conv") else 128
    figures = {key: finding["saturation"][key] for key in FIGURES}
    assert figures == pytest.approx(
        {
            "wrong_share": np.mean(errors > 0),
            "largest_error": errors.max(),
            "output_sqnr_db": peer.sqnr(
                expected - np.float64(zero_point), exact - np.float64(zero_point)
            ),
        },
        rel=1e-4,
    )


@pytest.mark.parametrize("name", SATURATING_INSIDE)
def test_emulation_inside_larger_operators(cli, avx2, name):
    model, feeds = SATURATING_INSIDE[name]
    expected = avx2(model, feeds)["y"]
    assert peer.sqnr(cli.run_model(model, feeds)["y"], expected) < 60
    assert peer.sqnr(cli.run_model(model, feeds, *EMULATE)["y"], expected) > 100
    assert [f["severity"] for f in findings(cli, model)] == ["warning"]
    assert [f["severity"] for f in findings(cli, model, feeds=feeds)] == ["error"]
    assert findings(cli, model, "--target", "ort-x64+x64quantprecision") == []


@pytest.mark.parametrize("name", EXACT)
def test_other_kernels_are_exact(cli, avx2, name):
    model, feeds = EXACT[name]
    expected = avx2(model, feeds)["y"]
    np.testing.assert_array_equal(cli.run_model(model, feeds)["y"], expected)
    np.testing.assert_array_equal(cli.run_model(model, feeds, *EMULATE)["y"], expected)
    assert findings(cli, model) == []


@pytest.mark.parametrize(
    ("weights", "can"),
    [
        ([64, 64], False),
        ([64, 65], True),
        ([-64, -64], False),
        ([-128, -1], True),
        ([127, -128], False),
        ([0, 127, 127, 0, 127], False),
    ],
)
def test_the_limit_of_safe_pairs(cli, weights, can):
    inputs = [np.full((1, len(weights)), 255, U8), S8(weights)[:, None]]
    model, feeds = single("MatMulInteger", inputs, np.int32)
    assert len(findings(cli, model)) == can
    assert (cli.run_model(model, feeds, *EMULATE)["y"].item() != 255 * sum(weights)) == can


def network(dtype=U8, axis=0, opset=17, w_zero=0):
    """Conv "c", a safe Conv and Gemm "g", in QDQ form. The Gemm's inputs are small."""
    b = Builder(shape=(1, 5, 6, 6))
    bottom = np.iinfo(dtype).min

    def layer(op, x, shape, name, divisor=1, **attributes):
        scale = b.random.uniform(0.001, 0.002, () if axis is None else shape[0]).astype(F32)
        by_axis = {} if axis is None else {"axis": 0}
        stored = b.random.integers(-127, 128, shape, S8) // divisor
        w = b.dequantized(stored, scale, w_zero, name=f"{name}.w", **by_axis)
        bias = b.random.integers(-9000, 9000, shape[0], np.int32)
        bias = b.dequantized(bias, scale * F32(b.encodings[x][1]), **by_axis)
        return b.op(op, x, w, bias, name=name, **attributes)

    x = b.pair("x", dtype, 0.02, bottom + 131)
    x = b.pair(layer("Conv", x, (6, 5, 3, 3), "c", **PADS), dtype, 0.02, bottom + 128)
    x = layer("Conv", x, (4, 6, 1, 1), "safe", divisor=2)
    x = b.pair(b.op("Flatten", b.pair(x, dtype, 0.02, bottom + 20)), dtype, 0.02, bottom + 20)
    x = b.pair(layer("Gemm", x, (10, 140), "g", transB=1), dtype, 0.02, bottom + 128)
    return b.model(x, opset=opset), b.feeds()


def test_data_tells_does_from_can(cli):
    model, feeds = network()
    possible = findings(cli, model)
    assert {(f["severity"], *f["nodes"]) for f in possible} == {("warning", "c"), ("warning", "g")}
    assert "saturation" not in possible[0]
    repairs = [possible[0]["repair"], *possible[0]["other_repairs"]]
    assert [(r["kind"], r["exact"], r["slower"]) for r in repairs] == [
        ("uint8-weights", True, True),
        ("rescale-weights", False, False),
    ]
    for command in ("inspect", "profile"):
        actual = findings(cli, model, feeds=feeds, command=command)
        assert [(f["severity"], f["nodes"]) for f in actual] == [("error", ["c"]), ("note", ["g"])]
    for target in ("ort-arm64", "builtin"):
        assert findings(cli, model, "--target", target) == []


def test_a_profile_emulates_in_the_targets_run_alone(cli):
    model, feeds = network()
    np.savez(cli.folder / "data.npz", **feeds)
    command = ("profile", cli.save(model), *X64, "--data", "data.npz", "--runs", 1)
    exact, emulated = (cli.json(*command, *more)["runs"] for more in ((), EMULATE))
    assert emulated["target"]["sqnr_db"] < min(exact["target"]["sqnr_db"] or 99, 99) - 3
    assert emulated["builtin"]["sqnr_db"] == exact["builtin"]["sqnr_db"]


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


def test_unknown_values_are_refused(cli):
    assert "“uint8” or “rescale”" in cli.error("export", EXAMPLE_QDQ, "-o", "x", "--saturation=7")
    assert "“avx2-saturation”" in cli.error("profile", EXAMPLE_QDQ, "--emulate", "sse")


def test_a_dynamically_quantized_product_saturates_too(cli):
    b = Builder(shape=(1, 2))
    inputs = ("x", b.constant(np.int8([[127], [35]])), b.constant(np.float32(1)))
    model = b.model(b.op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft", name="y"))
    # The input's range gives it the scale 1 and the zero point 0.
    feeds = {"x": np.float32([[255, 243]])}
    assert cli.run_model(model, feeds)["y"].item() == 255 * 127 + 243 * 35
    assert cli.run_model(model, feeds, "--emulate", "avx2-saturation")["y"].item() == 32767
