"""An old opset is raised where a config needs it, and the model computes what it did."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import peer

RNG = np.random.default_rng(0)
FEEDS = {
    "x": RNG.uniform(-1, 1, (1, 2, 4, 6)).astype(np.float32),
    "a": RNG.uniform(-1, 1, (1, 4)).astype(np.float32),
}
CONSTANTS = {
    "w": RNG.uniform(-1, 1, (4, 4)).astype(np.float32),
    "up": np.float32([1, 1, 1.5, 2.5]),
    "down": np.float32([1, 1, 0.75, 0.6]),
    "both": np.float32([1, 1, 2, 0.6]),
    "none": np.float32([]),
    "sizes": np.int64([1, 2, 6, 9]),
    "pair": np.float32([0.5, 2]),
    "places": np.zeros((1, 2, 1, 6), np.int64),
    "row": np.ones((1, 2, 1, 6), np.float32),
    "yes": np.array(True),
}
BRANCH = "b () => (float[?,?,?] t) { t = Squeeze<axes = [0]>(x) }"


def make_model(opset: int, nodes: str) -> onnx.ModelProto:
    """The MatMul is there to be quantized, and the nodes are beside it."""
    model = onnx.parser.parse_model(f"""
    <ir_version: 4, opset_import: ["" : {opset}]>
    g (float[1,2,4,6] x, float[1,4] a) => (float[1,4] b, float[?] flat) <int64[1] all = {{-1}}> {{
        b = MatMul(a, w)
        {nodes}
        flat = Reshape(y, all)
    }}""")
    model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in CONSTANTS.items())
    return model


def quantize(cli, model, status=0):
    np.savez(cli.folder / "data.npz", **FEEDS)
    (cli.folder / "c.yaml").write_text("version: 1\nnodes: {b: int8}\n")
    options = ["--config", "c.yaml", "--calibration-data", "data.npz", "-o", "out.onnx"]
    return cli("export", cli.save(model), *options, status=status)


def assert_raised(cli, model, opset: int) -> None:
    quantize(cli, model)
    raised = onnx.load(cli.folder / "out.onnx")
    onnx.checker.check_model(raised, full_check=True)
    assert raised.opset_import[0].version == opset
    found, expected = peer.run(raised, FEEDS), peer.run(model, FEEDS)
    np.testing.assert_allclose(found["flat"], expected["flat"], atol=1e-6, strict=True)
    assert 30 < peer.sqnr(found["b"], expected["b"]) < 80


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, "y = BatchNormalization<spatial = 1>(x, pair, pair, pair, pair)"),
        (7, "y = Upsample<scales = [1.0, 1.0, 1.5, 2.5]>(x)"),
        (9, 'y = Upsample<mode = "linear">(x, up)'),
        (9, "y = Slice<starts = [1, -3], ends = [3, 99], axes = [2, 3]>(x)"),
        (9, "y, i = TopK<k = 2>(x)"),
        (9, "y, mask = Dropout<ratio = 0.3>(x)"),
        (9, "y = Scatter<axis = 2>(x, places, row)"),
        (10, "y = Resize(x, up)"),
        (10, "y = Resize(x, down)"),
        (10, 'y = Resize<mode = "linear">(x, both)'),
        (10, "t = Clip<max = 0.5>(x)  y = Clip<min = -0.25>(t)"),
        (10, "y = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 3.0>(x)"),
        (11, "y = Resize(x, none, none, sizes)"),
        (
            11,
            'y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn", '
            'nearest_mode = "floor">(x, none, up)',
        ),
        (11, "y = Softmax(x)"),
        (11, "t = LogSoftmax<axis = -2>(x)  y = Softmax<axis = 3>(t)"),
        (12, "t = ReduceSum<axes = [2, 3]>(x)  y = Hardmax(t)"),
        (12, "t, u = Split<axis = 3, split = [2, 4]>(x)  y = Unsqueeze<axes = [1]>(u)"),
        (12, f"y = If(yes)<then_branch = {BRANCH}, else_branch = {BRANCH}>"),
    ],
)
def test_raised_for_scales_by_channel(cli, opset, nodes):
    assert_raised(cli, make_model(opset, nodes), 13)


def test_one_scale_where_the_opset_cannot_be_raised(cli):
    assert_raised(cli, make_model(10, "y = Resize(x, both)"), 10)


@pytest.mark.parametrize("op", ["ReduceMax", "ReduceMin"])
def test_raised_for_extremes_of_integers(cli, op):
    model = make_model(11, f"y = {op}<axes = [3]>(x)")
    np.savez(cli.folder / "data.npz", **FEEDS)
    (cli.folder / "c.yaml").write_text("version: 1\nnodes: {y: int8}\n")
    exported = cli.export(model, "--config", "c.yaml", "--calibration-data", "data.npz")
    found = peer.run(exported, FEEDS, optimized=True)
    assert peer.sqnr(found["flat"], peer.run(model, FEEDS)["flat"]) > 30


def test_refused_where_int8_has_no_opset(cli):
    message = quantize(cli, make_model(9, "t, y = Dropout(x)"), status=2).stderr
    assert "needs opset 10" in message
    assert "Dropout “t”" in message


def test_an_unread_constant_with_a_used_name_is_dropped(cli):
    nodes = (
        "k = Constant<value = float {2.0}>()  y = Div(x, k)  k = Constant<value = float {2.0}>()"
    )
    assert_raised(cli, make_model(11, nodes), 13)
