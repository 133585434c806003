"""AVX2 saturation: its emulation, its finding and its cures."""

import functools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, make_model, tensor_info
from qdq import Builder

U8, S8, F32 = np.uint8, np.int8, np.float32
EMULATE = ("--emulate", "avx2-saturation")
X64 = ("--target", "ort-x64")
rng = np.random.default_rng(0)


def integers(dtype, *shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def single(op, inputs, result, fed=(0,), **attributes):
    """A model of one node, and its feeds."""
    arrays = {f"i{i}": np.asarray(array) for i, array in enumerate(inputs) if array is not None}
    feeds = {f"i{i}": arrays.pop(f"i{i}") for i in fed}
    names = ["" if array is None else f"i{i}" for i, array in enumerate(inputs)]
    domain = "com.microsoft" if op in ("QGemm", "MatMulIntegerToFloat") else ""
    node = helper.make_node(op, names, ["y"], domain=domain, **attributes)
    infos = [tensor_info(name, array.shape, array.dtype) for name, array in feeds.items()]
    return make_model([node], infos, [tensor_info("y", None, result)], arrays), feeds


def two_products():
    return single("MatMulInteger", [U8([[250, 243]]), S8([[127], [35]]), U8(121)], np.int32)


@functools.cache
def peer_saturates():
    return peer.run(*two_products(), optimized=True)["y"].item() != 20653


@pytest.fixture
def saturating_cpu():
    if not peer_saturates():
        pytest.skip("ONNX Runtime does not saturate on this CPU")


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
def test_emulation_equals_the_peer(cli, saturating_cpu, name):
    model, feeds = SATURATING[name]
    expected = peer.run(model, feeds, optimized=True)["y"]
    exact = cli.run_model(model, feeds)["y"]
    assert not np.array_equal(exact, expected)
    for env in ({}, {"QS_ISA": "scalar"}):
        found = cli.run_model(model, feeds, *EMULATE, "--threads", 2, env=env)["y"]
        np.testing.assert_array_equal(found, expected)

    [finding] = findings(cli, model, feeds=feeds)
    errors = np.abs(exact.astype(float) - expected)
    zero_point = 0 if exact.dtype != U8 else 100 if name.startswith("conv") else 128
    assert finding["saturation"] == pytest.approx(
        {
            "wrong_share": np.mean(errors > 0),
            "largest_error": errors.max(),
            "output_sqnr_db": peer.sqnr(
                expected - np.float64(zero_point), exact - np.float64(zero_point)
            ),
        },
        rel=1e-4,
    )


@pytest.mark.parametrize("name", EXACT)
def test_other_kernels_are_exact(cli, saturating_cpu, name):
    model, feeds = EXACT[name]
    expected = peer.run(model, feeds, optimized=True)["y"]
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


CURABLE = {
    **{name: case for name, case in SATURATING.items() if len(case[1]) == 1},
    "qdq": network(),
    "qdq-int8": network(S8),
    "qdq-per-tensor": network(axis=None),
    "qdq-opset-12": network(axis=None, opset=12),
    "qdq-asymmetric": network(w_zero=-9),
}
del CURABLE["conv-integer"], CURABLE["conv-integer-depthwise"]


@pytest.mark.parametrize("cure", ["uint8", "rescale"])
@pytest.mark.parametrize("name", CURABLE)
def test_the_peer_is_exact_after_a_cure(cli, name, cure):
    model, feeds = CURABLE[name]
    [before] = cli.run_model(model, feeds, *X64).values()
    cured = cli.export(model, *X64, "--saturation", cure)
    [exact] = cli.run_model(cured, feeds, *X64).values()
    [found] = peer.run(cured, feeds, optimized=True).values()

    np.testing.assert_array_equal(found, exact)
    assert findings(cli, cured) == []
    assert peer.optimized_ops(cured) == peer.optimized_ops(model)
    if cure == "uint8":
        np.testing.assert_array_equal(exact, before)
    else:
        # Weights keep about 40 dB, and outputs that are rounded to 8 bits somewhat less.
        centre = np.median(before)
        assert peer.sqnr(exact - centre, before - centre) > 25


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


def test_with_data_only_what_saturates_is_cured_and_the_config_keeps_it(cli):
    model, feeds = network()
    np.savez(cli.folder / "data.npz", **feeds)
    options = ("--saturation", "uint8", "--data", "data.npz", "--save-config", "c.yaml")
    cured = cli.export(model, *X64, *options)
    assert [stored_weights(cured, name)[0].dtype for name in ("c", "safe", "g")] == [U8, S8, S8]
    again = cli.export(model, "--config", "c.yaml", name="again.onnx")
    assert again.read_bytes() == cured.read_bytes()


def test_repair_says_what_can_now_saturate(cli):
    command = ("export", EXAMPLE_QDQ, "-o", "out.onnx", *X64, "--repair")
    counts = cli.json(*command)["saturation"]
    assert counts["nodes_before"] == len(findings(cli, EXAMPLE_QDQ))
    assert counts["nodes"] == len(findings(cli, cli.folder / "out.onnx")) > counts["nodes_before"]
    text = " ".join(cli(*command).stdout.split())
    assert f"{counts['nodes'] - counts['nodes_before']} more than before" in text
    assert "--saturation uint8" in text
    assert cli.json(*command, "--saturation", "rescale")["saturation"]["nodes"] == 0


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
