"""Configs on float and on quantized models, judged on the export, in the peer."""

import functools

import numpy as np
import onnx
import pytest

import peer
from configs import configure, export, ops
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, load_arrays
from qdq import Builder

IMAGES = load_arrays(EXAMPLE_SAMPLES)["image"][:24]
example_sqnr = functools.partial(peer.example_sqnr, images=IMAGES)


def tunable_ids(model):
    skipped = {"Constant", "QuantizeLinear", "DequantizeLinear"}
    return [node.output[0] for node in onnx.load(model).graph.node if node.op_type not in skipped]


@peer.on_x86
def test_int8_fuses_in_the_peer_and_does_not_saturate(cli):
    path = export(cli, EXAMPLE_FLOAT, {"image": IMAGES}, default="int8")
    fused = peer.optimized_ops(path)
    # All layers with weights, and the one Add that lies between two of them.
    assert (fused["QLinearConv"], fused["QGemm"], fused["QLinearAdd"]) == (6, 7, 1)
    assert not {"Conv", "Gemm"} & fused.keys()
    assert cli.json("inspect", path, "--fail-on", "warning")
    assert example_sqnr(path) > example_sqnr(EXAMPLE_QDQ) - 1
    assert example_sqnr(path, optimized=True) == pytest.approx(example_sqnr(path), abs=1)


def test_fp16_casts_only_at_the_ends_and_really_rounds(cli):
    path = export(cli, EXAMPLE_FLOAT, {"image": IMAGES}, default="fp16")
    assert ops(path).count("Cast") == 2
    ours = cli.run_model(path, {"image": IMAGES})["logits"]
    np.testing.assert_array_equal(ours, ours.astype(np.float16))
    assert 45 < peer.sqnr(ours, peer.run_each(EXAMPLE_FLOAT, "image", IMAGES)) < 75


def test_fp32_on_a_quantized_model_restores_its_relus(cli):
    path = export(cli, EXAMPLE_QDQ, {"image": IMAGES}, default="fp32")
    assert not {"QuantizeLinear", "DequantizeLinear"} & set(ops(path))
    assert ops(path).count("Relu") == ops(EXAMPLE_FLOAT).count("Relu")
    assert example_sqnr(path) > example_sqnr(EXAMPLE_QDQ)


@pytest.mark.parametrize("model", [EXAMPLE_FLOAT, EXAMPLE_QDQ], ids=["float", "quantized"])
@pytest.mark.parametrize("seed", range(15))
def test_any_mix_exports_what_we_run(cli, model, seed):
    random = np.random.default_rng(seed)
    choices = ["keep", "fp32", "fp16", "int8"]
    nodes = {id: str(random.choice(choices)) for id in tunable_ids(model) if random.random() < 0.5}
    path = export(cli, model, {"image": IMAGES}, default=choices[seed % 4], nodes=nodes)
    exact = peer.run_each(EXAMPLE_FLOAT, "image", IMAGES)
    floor = example_sqnr(EXAMPLE_QDQ) - 3

    assert example_sqnr(path) > floor
    assert peer.run_each(path, "image", IMAGES[:1], optimized=True).shape == (1, 10)
    assert peer.sqnr(cli.run_model(path, {"image": IMAGES})["logits"], exact) > floor


def three_layers(b):
    x = b.pair(b.conv(b.pair("x", np.uint8)), np.uint8)
    middle = b.pair(b.conv(x, name="middle"), np.uint8)
    return b.model(b.pair(b.conv(b.pair(b.op("Add", middle, x, name="sum"), np.uint8)), np.uint8))


@peer.on_x86
@pytest.mark.parametrize(("node", "op"), [("middle", "Conv"), ("sum", "Add")])
def test_a_node_pinned_between_int8_neighbours_stays_float(cli, node, op):
    b = Builder()
    path = export(cli, three_layers(b), b.feeds(), nodes={node: "fp32"})
    assert peer.optimized_ops(path)[op] == 1
    assert cli.json("inspect", path, "--target", "builtin")["predicted"][op] == 1


def test_a_relu6_comes_back_with_its_upper_bound(cli):
    b = Builder()
    doubled = b.op("Mul", b.pair("x", np.uint8, 0.25), b.constant(np.float32(2)), name="y")
    output = b.pair(doubled, np.uint8, 6 / 255, 0)
    feeds = {"x": np.linspace(-5, 5, 144, dtype=np.float32).reshape(b.shape)}
    path = export(cli, b.model(output), feeds, nodes={"y": "fp32"})
    np.testing.assert_allclose(peer.run(path, feeds)[output], np.clip(2 * feeds["x"], 0, 6))


def test_a_shared_constant_is_copied(cli):
    b = Builder()
    weights = b.floats(4, 4, 1, 1)
    model = b.model(
        b.op("Conv", "x", weights, name="half"), b.op("Conv", "x", weights, name="full")
    )
    feeds = b.feeds()
    actual = cli.run_model(export(cli, model, feeds, nodes={"half": "fp16"}), feeds)
    expected = peer.run(model, feeds)
    assert (
        peer.sqnr(actual["half"], expected["half"])
        < 80
        < peer.sqnr(actual["full"], expected["full"])
    )


def test_resize_keeps_its_scales_in_float32(cli):
    b = Builder()
    model = b.model(b.op("Resize", "x", "", b.constant(np.float32([1, 1, 2, 2])), name="y"))
    feeds = b.feeds()
    actual = peer.run(export(cli, model, feeds, default="fp16"), feeds)["y"]
    np.testing.assert_allclose(actual, peer.run(model, feeds)["y"], rtol=1e-3, atol=1e-6)


def test_batch_norm_is_folded_before_quantizing(cli):
    b = Builder()
    statistics = [b.floats(4, deviation=1), b.floats(4), b.floats(4), b.constant(np.ones(4, "f"))]
    normal = b.op("BatchNormalization", b.op("Conv", "x", b.floats(4, 4, 3, 3)), *statistics)
    model, feeds = b.model(b.op("Relu", normal, name="y")), b.feeds()
    path = export(cli, model, feeds, default="int8")
    assert "BatchNormalization" not in ops(path)
    assert peer.sqnr(peer.run(path, feeds)["y"], peer.run(model, feeds)["y"]) > 30


def test_tiny_weights_leave_room_for_their_bias(cli):
    b = Builder()
    weights, bias = b.floats(4, 4, 1, 1, deviation=1e-7), b.constant(np.full(4, 5, np.float32))
    model, feeds = b.model(b.op("Conv", "x", weights, bias, name="y")), b.feeds()
    actual = peer.run(export(cli, model, feeds, default="int8"), feeds)["y"]
    np.testing.assert_allclose(actual, 5, atol=0.02)


def test_the_default_takes_no_range_from_a_mask(cli):
    b = Builder(shape=(1, 3))
    masked = b.op("Add", "x", b.constant(np.float32([0, 0, -10000])))
    model, feeds = b.model(b.op("Softmax", masked, name="y")), {"x": np.float32([[2, 0, 1]])}
    actual = peer.run(export(cli, model, feeds, default="int8"), feeds)["y"]
    np.testing.assert_allclose(actual, [[0.881, 0.119, 0]], atol=1e-3)
    report = cli.json("inspect", "model.onnx", *configure(cli, feeds, default="int8"))
    assert {f["code"] for f in report["findings"]} == {"kept-float"}


def test_the_default_leaves_shape_arithmetic_exact(cli):
    b = Builder()
    shape = b.op("Cast", b.op("Shape", "x"), to=onnx.TensorProto.FLOAT)
    scaled = b.op("Mul", shape, b.constant(np.float32([1, 1, 349.5, 1])))
    sizes = b.op("Cast", scaled, to=onnx.TensorProto.INT64)
    model, feeds = b.model(b.op("Resize", "x", "", "", sizes, name="y")), b.feeds()
    for default in ("int8", "fp16"):
        path = export(cli, model, feeds, default=default)
        assert cli.run_model(path, feeds)["y"].shape == (1, 4, 2097, 6)


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 1)])
def test_a_folded_clip_comes_back(cli, low, high):
    b = Builder()
    doubled = b.op("Mul", b.pair("x", np.uint8, 0.25), b.constant(np.float32(2)), name="y")
    output = b.pair(doubled, np.uint8, (high - low) / 255, 128 if low else 0)
    feeds = b.feeds()
    path = export(cli, b.model(output), feeds, nodes={"y": "fp32"})
    np.testing.assert_allclose(peer.run(path, feeds)[output], np.clip(2 * feeds["x"], low, high))


def test_fp32_looks_through_the_casts_that_pytorch_exports(cli):
    b = Builder()

    def pair(value):
        params = [b.constant(np.float32(0.03)), b.constant(np.uint8(128))]
        integers = b.op("Cast", b.op("QuantizeLinear", value, *params), to=onnx.TensorProto.UINT8)
        return b.op("DequantizeLinear", integers, *params)

    assert ops(export(cli, b.model(pair(b.op("Tanh", pair("x")))), b.feeds(), default="fp32")) == [
        "Tanh"
    ]


@pytest.mark.parametrize("default", ["fp16", "int8"])
@pytest.mark.parametrize("lowest", [-100, -1e4, -1e9, -3.4e38])
def test_masks_survive(cli, default, lowest):
    b = Builder(shape=(1, 3))
    mask = b.op(
        "Mul",
        b.op("Floor", b.op("Div", "x", b.constant(np.float32(3)))),
        b.constant(np.float32(lowest)),
    )
    model, feeds = (
        b.model(b.op("Softmax", b.op("Add", "x", mask), name="y")),
        {"x": np.float32([[2, 0, 3]])},
    )
    actual = cli.run_model(export(cli, model, feeds, default=default), feeds)["y"]
    np.testing.assert_allclose(actual, [[0.881, 0.119, 0]], atol=2e-3)


@peer.on_x86
def test_float_data_movement_behind_int8_loads_at_opset_21(cli):
    b = Builder()
    flat = b.op(
        "Reshape",
        b.pair(b.op("Sigmoid", b.pair("x", np.int8)), np.int8),
        b.constant(np.array([144])),
        name="flat",
    )
    model = b.model(b.op("Tanh", b.pair(flat, np.int8)), opset=21)
    assert peer.optimized_ops(export(cli, model, b.feeds(), nodes={"flat": "fp32"}))["Reshape"] == 1
