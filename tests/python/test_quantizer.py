"""Calibration methods, the options, and where Q and DQ go. The peer runs what is exported."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import peer
from configs import configure, export, findings, ops
from harness import EXAMPLE_FLOAT, EXAMPLE_SAMPLES, load_arrays
from qdq import Builder

PLAIN = {"equalization": False, "smoothing": False, "bias_correction": False}


def operands(path, op):
    """The inputs of each such node: an array for a constant, else None."""
    graph = onnx.load(path).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return [[constants.get(name) for name in n.input] for n in graph.node if n.op_type == op]


def first_interval(path):
    _, scale, zero_point = operands(path, "QuantizeLinear")[0]
    return -float(zero_point) * float(scale), (255 - float(zero_point)) * float(scale)


def run_samples(model, feeds, optimized=False):
    return peer.run_each(model, "x", feeds["x"], optimized)


def sqnr_of(cli, model, feeds, default="int8", **config):
    path = export(cli, model, feeds, default=default, **config)
    return peer.sqnr(run_samples(path, feeds, optimized=True), run_samples(model, feeds))


def calibrated_interval(cli, numbers, **calibration):
    b = Builder(shape=(1, *numbers.shape[1:]))
    model = b.model(b.op("Neg", "x", name="y"))
    return first_interval(
        export(cli, model, {"x": numbers}, nodes={"y": "int8"}, calibration=calibration)
    )


# Later samples are larger, so the histogram has to move; and large enough to be counted in part.
HEAVY = np.random.default_rng(0).standard_t(4, (4, 50_000)) * [[0.1], [0.5], [1], [1]]
HEAVY = (HEAVY + 0.3).astype(np.float32)


def test_min_max_covers_every_number(cli):
    step = float(np.ptp(HEAVY)) / 255
    interval = calibrated_interval(cli, HEAVY, method="minmax")
    assert interval == pytest.approx((HEAVY.min(), HEAVY.max()), abs=step / 2)


@pytest.mark.parametrize("percentile", [99, 99.9])
def test_percentile_matches_numpy(cli, percentile):
    interval = calibrated_interval(cli, HEAVY, method="percentile", percentile=percentile)
    assert interval == pytest.approx(np.percentile(HEAVY, [100 - percentile, percentile]), rel=0.05)


def test_mse_is_as_good_as_a_search_on_the_numbers(cli):
    numbers = np.random.default_rng(0).laplace(0, 1, (4, 50_000)).astype(np.float32)

    def error(low, high):
        step = (high - low) / 255
        return np.mean((np.clip(np.rint(numbers / step) * step, low, high) - numbers) ** 2)

    shares = np.linspace(0.6, 1, 9)
    least = min(error(a * numbers.min(), b * numbers.max()) for a in shares for b in shares)
    assert least < 0.95 * error(numbers.min(), numbers.max())
    assert error(*calibrated_interval(cli, numbers, method="mse")) < 1.02 * least


def test_entropy_clips_a_lone_outlier_and_keeps_an_even_spread(cli):
    even = np.random.default_rng(0).uniform(0, 1, (8, 8000)).astype(np.float32)
    assert calibrated_interval(cli, even, method="entropy") == pytest.approx((0, 1), abs=0.02)
    bell = np.random.default_rng(0).normal(0, 1, (8, 8000)).astype(np.float32)
    bell[0, 0] = 30
    assert 3 < calibrated_interval(cli, bell, method="entropy")[1] < 8


def test_entropy_is_not_misled_by_a_blank_background(cli):
    random = np.random.default_rng(0)
    numbers = np.abs(random.normal(0, 1, (8, 8000))).astype(np.float32)
    numbers[:, :4000] = random.choice(random.uniform(0.05, 1, 8), 4000)
    assert calibrated_interval(cli, numbers, method="entropy")[1] > np.percentile(numbers, 99.9)


def test_one_calibration_serves_every_method_and_option(cli):
    feeds = {"image": load_arrays(EXAMPLE_SAMPLES)["image"][:8]}
    stored = (*configure(cli, feeds, default="int8"), "--save-config", "saved.yaml")
    exports = {cli.export(EXAMPLE_FLOAT, *stored).read_bytes()}
    for flags in (("--method", "entropy"), ("--smoothing", "0.7"), ("--per-channel", "off")):
        later = cli.export(EXAMPLE_FLOAT, "--config", "saved.yaml", *flags).read_bytes()
        assert later == cli.export(EXAMPLE_FLOAT, *stored[:4], *flags).read_bytes()
        exports.add(later)
    assert len(exports) == 4


def test_a_calibration_with_wrong_or_missing_parts_is_refused(cli):
    b = Builder()
    model = cli.save(b.model(b.op("Conv", "x", b.floats(4, 4, 1, 1))))
    cli.export(model, *configure(cli, b.feeds(), default="int8"), "--save-config", "saved.yaml")
    file = cli.folder / "saved.calibration.npz"
    arrays = load_arrays(file)
    parts = arrays.pop("parts")

    for changed in ({"parts": parts + 1}, {}):
        np.savez(file, **arrays, **changed)
        assert "“parts”" in cli.error("export", model, "--config", "saved.yaml", "-o", "out.onnx")


def uneven_channels(b, count=16):
    """Samples whose first channel, on the last axis, is a hundred times the others."""
    numbers = b.random.normal(0, 1, (count, *b.shape[1:])).astype(np.float32)
    numbers[..., 0] *= 100
    return {"x": numbers}


@pytest.mark.parametrize("default", ["int8", "int8-dynamic"])
def test_smoothing_moves_an_outlier_channel_into_the_weights(cli, default):
    b = Builder(shape=(1, 8, 32))
    weights = b.random.normal(0, 1, (32, 128)).astype(np.float32)
    weights[0] /= 100
    model, feeds = b.model(b.op("MatMul", "x", b.constant(weights))), uneven_channels(b)
    assert sqnr_of(cli, model, feeds, default, quantizer=PLAIN) < 20
    assert sqnr_of(cli, model, feeds, default) > 33

    assert sqnr_of(cli, model, feeds, default, quantizer={"smoothing": 0.5}) > 33
    inverses = operands(cli.folder / "exported.onnx", "Mul")[0][1]
    peaks = np.abs(feeds["x"]).max((0, 1)), np.abs(weights).max(1)
    peaks = [np.maximum(peak, peak.max() / 64) for peak in peaks]
    factors = np.sqrt(peaks[0] / peaks[1])
    assert inverses == pytest.approx(factors.max() / factors, rel=1e-4)


@pytest.mark.parametrize("per_channel", [True, False])
def test_equalization_evens_out_two_layers_at_no_cost(cli, per_channel):
    b = Builder()
    sizes = np.float32([30, 1, 1, 0.5]).reshape(4, 1, 1, 1)
    first = b.constant(b.random.normal(0, 1, (4, 4, 1, 1)).astype(np.float32) * sizes)
    second = b.constant(b.random.normal(0, 1, (4, 1, 3, 3)).astype(np.float32) / sizes)
    hidden = b.op("Relu", b.op("Conv", "x", first, b.floats(4)))
    model = b.model(b.op("Conv", hidden, second, b.floats(4), group=4))
    feeds = {"x": b.random.normal(0, 1, (16, 4, 6, 6)).astype(np.float32)}
    options = {"per_channel": per_channel, "equalization": False}
    plain, plain_ops = (
        sqnr_of(cli, model, feeds, quantizer=options),
        ops(cli.folder / "exported.onnx"),
    )
    assert sqnr_of(cli, model, feeds, quantizer={"per_channel": per_channel}) > max(plain + 6, 35)
    assert ops(cli.folder / "exported.onnx") == plain_ops


@pytest.mark.parametrize("op", ["Conv", "Gemm", "MatMul"])
def test_bias_correction_removes_the_mean_error(cli, op):
    b = Builder(shape=(1, 64, 1, 1) if op == "Conv" else (1, 64))
    weights = b.floats(*((8, 64, 1, 1) if op == "Conv" else (64, 8)))
    y = b.op(op, "x", weights)
    if op == "MatMul":
        y = b.op("Add", y, b.floats(8))
    model = b.model(y)
    feeds = {"x": b.random.uniform(2, 3, (256, *b.shape[1:])).astype(np.float32)}

    def mean_error(corrects):
        options = {**PLAIN, "bias_correction": corrects}
        path = export(cli, model, feeds, default="int8", quantizer=options)
        return np.linalg.norm(np.mean(run_samples(path, feeds) - run_samples(model, feeds), 0))

    assert mean_error(True) < mean_error(False) / 5


def test_weights_have_a_scale_by_channel_unless_a_node_says_otherwise(cli):
    b = Builder()
    weights = b.floats(4, 4, 3, 3)
    model = b.model(b.op("Conv", "x", weights, name="a"), b.op("Conv", "x", weights, name="b"))
    nodes = {"b": {"per_channel": False}}
    path = export(
        cli, model, b.feeds(), default="int8", nodes=nodes, target="builtin", quantizer=PLAIN
    )
    stored = [parts for parts in operands(path, "DequantizeLinear") if parts[0] is not None]
    real = b.constants[weights]
    peaks = np.abs(real).max((1, 2, 3))
    np.testing.assert_allclose(stored[0][1], peaks / 127, rtol=1e-6)
    np.testing.assert_allclose(stored[1][1], peaks.max() / 127, rtol=1e-6)
    np.testing.assert_array_equal(stored[1][0], np.rint(real / stored[1][1]))


@pytest.mark.parametrize("channels", [3, 4])
def test_no_pair_of_weights_can_saturate_and_kernel_errors_cancel(cli, channels):
    b = Builder(shape=(1, channels, 6, 6))
    real = b.random.uniform(0.5, 1, (64, channels, 3, 3)).astype(np.float32)
    model = b.model(b.op("Conv", "x", b.constant(real)))
    path = export(cli, model, b.feeds(), default="int8", target="ort-x64")
    integers, scales, _ = next(p for p in operands(path, "DequantizeLinear") if np.ndim(p[0]) == 4)
    in_order = integers.astype(int).transpose(0, 2, 3, 1).reshape(64, -1)
    sums = in_order[:, : in_order.shape[1] // 2 * 2].reshape(64, -1, 2).sum(2)
    assert 120 < sums.max(1).min() <= sums.max() <= 128
    errors = integers - real / scales.reshape(-1, 1, 1, 1)
    # Nine independent roundings would sum to a deviation of 0.87.
    assert np.abs(errors).max() < 1
    assert errors.sum((2, 3)).std() < 0.5


def feed_forward(b):
    hidden = b.op("Tanh", b.op("Add", b.op("MatMul", "x", b.floats(8, 16)), b.floats(16)))
    product = b.op("MatMul", hidden, b.floats(16, 8), name="product")
    return b.op("Add", b.op("Add", b.floats(8), product, name="biased"), "x", name="y")


@peer.on_x86
@pytest.mark.parametrize("rows", [4, "rows"])
@pytest.mark.parametrize("pinned", [{}, {"biased": "fp32"}])
def test_linear_layers_fuse_and_give_floats_to_the_residual(cli, rows, pinned):
    b = Builder(shape=(1, rows, 8))
    model, feeds = b.model(feed_forward(b)), {"x": np.float32(b.random.normal(0, 1, (1, 4, 8)))}
    path = export(cli, model, feeds, default="int8", nodes=pinned)
    fused = peer.optimized_ops(path)
    assert fused["QGemm"] + fused["MatMulIntegerToFloat"] == fused["QuantizeLinear"] == 2
    assert cli("inspect", path, "--fail-on", "warning")
    assert peer.sqnr(peer.run(path, feeds, True)["y"], peer.run(model, feeds)["y"]) > 35


@peer.on_x86
def test_a_pinned_linear_layer_is_not_quantized_at_load(cli):
    b = Builder(shape=(1, 4, 6, 6))
    x = b.op("Transpose", b.op("Conv", "x", b.floats(4, 4, 1, 1)), perm=[0, 1, 3, 2])
    linear = b.op("Add", b.op("MatMul", x, b.floats(6, 6), name="pinned"), b.floats(6))
    model = b.model(b.op("Conv", linear, b.floats(4, 4, 1, 1)))
    fused = peer.optimized_ops(
        export(cli, model, b.feeds(), default="int8", nodes={"pinned": "fp32"})
    )
    assert (fused["QLinearConv"], fused["Gemm"], fused["QGemm"]) == (2, 1, 0)


@peer.on_x86
@pytest.mark.parametrize("op", ["MatMul", "Gemm"])
def test_dynamic_int8_needs_no_samples_and_follows_their_size(cli, op):
    b = Builder(shape=(4, 8))
    if op == "Gemm":
        b.op("Gemm", "x", b.floats(6, 8), b.floats(6), transB=1, alpha=2.0, beta=0.5, name="y")
    else:
        b.op("Add", b.op("MatMul", "x", b.floats(8, 6)), b.floats(6), name="y")
    model = b.model("y")
    path = cli.export(model, "--default", "int8-dynamic")
    assert peer.optimized_ops(path) == {"DynamicQuantizeMatMul": 1}
    assert cli("inspect", "model.onnx", "--default", "int8-dynamic", "--fail-on", "warning")
    for size in (1, 1000):
        feeds = {"x": size * b.feeds()["x"]}
        actual = peer.run(path, feeds, optimized=True)["y"]
        assert 33 < peer.sqnr(actual, peer.run(model, feeds)["y"]) < 60
        assert peer.sqnr(cli.run_model(path, feeds)["y"], actual) > 80


@pytest.mark.parametrize("op", ["Transpose", "Cast"])
def test_weights_behind_another_node_are_weights(cli, op):
    b = Builder(shape=(4, 8))
    stored = b.constant(b.random.normal(0, 1, (8, 8)).astype("e" if op == "Cast" else "f"))
    weights = b.op(op, stored, **({"to": onnx.TensorProto.FLOAT} if op == "Cast" else {}))
    model, feeds = b.model(b.op("MatMul", "x", weights, name="y")), b.feeds()
    path = export(cli, model, feeds, default="int8")
    assert sorted(ops(path)) == ["DequantizeLinear", "DequantizeLinear", "MatMul", "QuantizeLinear"]
    assert peer.sqnr(peer.run(path, feeds)["y"], peer.run(model, feeds)["y"]) > 35


@pytest.mark.parametrize("pole", ["Log", "Div"])
def test_an_epsilon_is_not_rounded_away(cli, pole):
    b = Builder()
    positive = b.op("Relu", b.op("Conv", "x", b.floats(4, 4, 1, 1)))
    guarded = b.op("Add", positive, b.constant(np.float32(1e-5)), name="guarded")
    y = b.op("Log", guarded) if pole == "Log" else b.op("Div", "x", b.op("Sqrt", guarded))
    model, feeds = b.model(y, b.op("Conv", guarded, b.floats(4, 4, 1, 1))), b.feeds()
    for config in ({"default": "int8"}, {"rules": [{"match": "*", "precision": "int8"}]}):
        assert np.isfinite(peer.run(export(cli, model, feeds, **config), feeds)[y]).all()
        assert "kept-float" in findings(cli, model, feeds, **config)
    assert "rounds-to-zero" in findings(cli, model, feeds, nodes={"guarded": "int8"})


def test_each_pole_of_one_tensor_is_kept_float(cli):
    b = Builder()
    guarded = b.op("Add", b.op("Relu", "x"), b.constant(np.float32(1e-5)))
    poles = [b.op("Log", guarded), b.op("Div", "x", guarded)]
    model, feeds = b.model(*poles), b.feeds()
    path = export(cli, model, feeds, rules=[{"match": "*", "precision": "int8"}])
    ours, theirs = peer.run(path, feeds), peer.run(model, feeds)
    assert peer.sqnr(ours[poles[1]], theirs[poles[1]]) > 60


@pytest.mark.parametrize("lowest", [-1e4, -3.4e38])
def test_a_named_node_takes_no_range_from_a_mask_either(cli, lowest):
    b = Builder(shape=(1, 3))
    masked = b.op("Add", "x", b.constant(np.float32([0, 0, lowest])), name="masked")
    model, feeds = b.model(b.op("Softmax", masked, name="y")), {"x": np.float32([[2, 0, 1]])}
    path = export(cli, model, feeds, nodes={"masked": "int8", "y": "int8"})
    np.testing.assert_allclose(peer.run(path, feeds, True)["y"], [[0.881, 0.119, 0]], atol=0.02)


def test_large_negative_features_are_no_mask(cli):
    b = Builder()
    model = b.model(b.op("Conv", "x", b.floats(4, 4, 1, 1)))
    decibels = {"x": b.random.uniform(-100, 0, b.shape).astype(np.float32)}
    assert 35 < sqnr_of(cli, model, decibels) < 60


def test_a_detectors_last_concat_stays_float(cli):
    b = Builder()
    boxes = b.op("Conv", "x", b.floats(4, 4, 1, 1, deviation=200))
    scores = b.op("Sigmoid", b.op("Conv", "x", b.floats(4, 4, 1, 1)))
    model, feeds = b.model(b.op("Concat", boxes, scores, axis=1, name="y")), b.feeds()
    actual = peer.run(export(cli, model, feeds, default="int8"), feeds)["y"]
    np.testing.assert_allclose(actual[:, 4:], peer.run(model, feeds)["y"][:, 4:], atol=0.02)


def test_no_steps_are_spent_where_a_hard_swish_is_zero(cli):
    b = Builder()
    lowered = b.op("Conv", "x", b.floats(4, 4, 1, 1, deviation=9), b.constant(np.full(4, -20, "f")))
    path = export(cli, b.model(b.op("HardSwish", lowered)), b.feeds(), default="int8")
    _, scale, zero_point = operands(path, "QuantizeLinear")[1]
    assert scale * zero_point == pytest.approx(3, abs=float(scale) / 2)


@peer.on_x86
@pytest.mark.parametrize(("low", "high"), [(0, 6), (-1, 1), (-0.3, 0.7), (0.5, 2)])
def test_a_conv_fuses_whatever_its_clip(cli, low, high):
    b = Builder()
    bounds = [b.constant(np.float32(bound)) for bound in (low, high)]
    model = b.model(b.op("Clip", b.op("Conv", "x", b.floats(4, 4, 1, 1, deviation=2)), *bounds))
    assert sqnr_of(cli, model, b.feeds()) > 25
    assert peer.optimized_ops(cli.folder / "exported.onnx")["QLinearConv"] == 1


@pytest.mark.parametrize("target", ["ort-x64@1.24", "ort-arm64", "openvino-npu", "builtin"])
def test_the_output_has_no_warnings_for_its_target(cli, target):
    feeds = {"image": load_arrays(EXAMPLE_SAMPLES)["image"][:4]}
    path = export(cli, EXAMPLE_FLOAT, feeds, default="int8", target=target)
    assert cli("inspect", path, "--target", target, "--fail-on", "warning")
    assert cli(
        "inspect",
        EXAMPLE_FLOAT,
        *configure(cli, feeds, default="int8", target=target),
        "--fail-on",
        "warning",
    )


def test_a_profile_measures_an_equalized_layer_further_on(cli):
    feeds = {"image": load_arrays(EXAMPLE_SAMPLES)["image"][:4]}
    options = configure(cli, feeds, default="int8", quantizer={"equalization": True})
    report = cli.json("profile", EXAMPLE_FLOAT, *options, "--data", "samples.npz", "--runs", 1)
    nodes = {node["id"]: node for node in report["nodes"] if node["precision"] == "int8"}
    assert all(node["sqnr_db"] > 20 for node in nodes.values())
    depthwise = nodes["/separable/depthwise/Conv_output_0"]
    assert depthwise["measured_at"] == "/separable/pointwise/Conv_output_0"
