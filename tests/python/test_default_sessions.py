"""Seeded random networks: a default session of the peer computes each export as a plain one does.

The networks vary attributes, side outputs and opsets. QS_SEEDS=N tries 10 N seeds.
"""

import os

import numpy as np
import onnx
import pytest

import peer
from configs import configure, export, findings, ops
from qdq import Builder

SEEDS = int(os.environ.get("QS_SEEDS", 0))


class ImageBuilder(Builder):
    """Each layer takes and gives four axes, and keeps track of their sizes."""

    def __init__(self, seed):
        super().__init__(seed)
        self.shape = (1, 8, self.pick(7, 8, 9), self.pick(7, 8, 10))
        self.opset = self.pick(11, 13, 13, 17, 17, 19, 21)
        self.shapes = {"x": self.shape}

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def some(self, **choices):
        picked = {name: self.pick(None, *values) for name, values in choices.items()}
        return {name: value for name, value in picked.items() if value is not None}

    def ints(self, *numbers):
        return self.constant(np.array(numbers, np.int64))

    def scalar(self, number):
        return self.constant(np.float32(number))

    def with_axes(self, op, x, axes, since, **attributes):
        if self.opset < since:
            return self.op(op, x, axes=axes, **attributes)
        return self.op(op, x, self.ints(*axes), **attributes)

    def window(self, kernel):
        padding = self.pick(
            {},
            {"pads": [kernel // 2] * 4},
            {"pads": [0, 1, 1, 0]} if kernel > 1 else {},
            {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER", "VALID")},
        )
        return {"kernel_shape": [kernel] * 2, **padding, **self.some(strides=[[2, 2], [1, 2]])}

    def add_conv(self, x, shape):
        kernel, group = self.pick(1, 2, 3), self.pick(1, 1, 1, shape[1])
        window = self.window(kernel)
        if "auto_pad" not in window:
            window |= self.some(dilations=[[1, 1], [2, 1]])
        channels = self.pick(8, 16) if group == 1 else group * self.pick(1, 1, 2)
        inputs = [self.floats(channels, shape[1] // group, kernel, kernel), self.floats(channels)]
        return self.op("Conv", x, *inputs[: self.pick(1, 2)], group=group, **window)

    def add_conv_transpose(self, x, shape):
        inputs = [self.floats(shape[1], 8, 2, 2), self.floats(8)]
        return self.op("ConvTranspose", x, *inputs[: self.pick(1, 2)])

    def add_linear(self, x, shape):
        y = self.op("MatMul", x, self.floats(shape[3], 8))
        return self.op("Add", y, self.floats(8)) if self.pick(0, 1) else y

    def add_gemm(self, x, shape):
        attributes = self.some(alpha=[0.5], beta=[2.0], transA=[1], transB=[1])
        flat = self.op("Flatten", x, axis=3)
        flat = self.op("Transpose", flat) if "transA" in attributes else flat
        inputs = [self.floats(shape[3], shape[3]), self.floats(*self.pick([shape[3]], [1]))]
        y = self.op("Gemm", flat, *inputs[: self.pick(1, 2)], **attributes)
        return self.op("Reshape", y, self.ints(*shape))

    def add_pool(self, x, shape):
        op, window = (
            self.pick("AveragePool", "AveragePool", "MaxPool"),
            self.window(self.pick(2, 3)),
        )
        if self.random.random() < 0.1:
            window["kernel_shape"] = shape[2:]
        elif "auto_pad" not in window:
            window |= self.some(ceil_mode=[1, 1])
            if op == "MaxPool" or self.opset >= 19:
                window |= self.some(dilations=[[1, 1], [1, 2]])
        if op == "AveragePool":
            window |= self.some(count_include_pad=[1, 1])
        return self.op(op, x, **window)

    def add_activation(self, x, shape):
        bounds = self.pick((0, 6), (-0.7, 0.3), (0.5, 2))
        return self.pick(
            lambda: self.op("Relu", x),
            lambda: self.op("Relu", x),
            lambda: self.op("Clip", x, *map(self.scalar, bounds)),
            lambda: self.op("LeakyRelu", x, **self.some(alpha=[0.3, -0.5])),
            lambda: self.op(self.pick("Sigmoid", "Tanh", "HardSigmoid", "Abs"), x),
            lambda: self.op("Softmax", x, **self.some(axis=[1, 2, -1])),
        )()

    def add_binary(self, x, shape):
        others = [name for name, other in self.shapes.items() if other == shape]
        other = self.pick(
            lambda: self.pick(*others),
            lambda: self.floats(*self.pick([shape[1], 1, 1], [shape[3]], []), deviation=1),
            lambda: self.scalar(self.pick(1, -2)),
            lambda: self.op("Sigmoid", self.op("GlobalAveragePool", x)),
        )()
        return self.op(self.pick("Add", "Add", "Mul", "Sub"), *self.pick((x, other), (other, x)))

    def add_join(self, x, shape):
        other = self.pick(*[name for name, other in self.shapes.items() if other == shape])
        if self.pick(0, 1):
            return self.op("Concat", x, other, axis=self.pick(1, 2, -1))
        condition = self.constant(self.random.random(shape[2:]) < 0.5)
        return self.op("Where", condition, x, self.pick(other, self.scalar(0.5)))

    def add_movement(self, x, shape):
        return self.pick(
            lambda: self.op(
                "Transpose", x, perm=self.pick([0, 2, 3, 1], [0, 3, 1, 2], [0, 1, 3, 2])
            ),
            lambda: self.op("Reshape", x, self.ints(1, shape[2], shape[1], -1)),
            lambda: self.op(
                "Slice", x, *map(self.ints, self.pick((1, 99, 2, 1), (-1, -99, 3, -1)))
            ),
            lambda: self.with_axes("Squeeze", self.with_axes("Unsqueeze", x, [1], 13), [0], 13),
            lambda: self.op("Gather", x, self.ints(0, -1, 0, 0), axis=self.pick(1, 3)),
            lambda: self.op(self.pick("Identity", "Dropout"), x),
            lambda: self.op("Transpose", x, perm=[0, 1, 3, 2]),
            lambda: self.op("Tile", x, self.ints(1, 1, 2, 1)),
            lambda: self.op("Expand", x, self.ints(*shape)),
            lambda: self.with_axes(self.pick("ReduceMax", "ReduceMin", "ReduceMean"), x, [2], 18),
        )()

    def add_product(self, x, shape):
        return self.pick(
            lambda: self.op("MatMul", x, self.op("Transpose", x, perm=[0, 1, 3, 2])),
            lambda: self.op("MatMul", self.floats(6, shape[2]), x),
            lambda: self.op("MatMul", x, self.floats(*self.pick([shape[1]], [1]), shape[3], 6)),
            lambda: self.with_axes(
                "Unsqueeze", self.op("MatMul", x, self.floats(shape[3])), [3], 13
            ),
            lambda: self.op(
                "Add", self.op("MatMul", x, self.floats(shape[3], 6)), self.floats(shape[2], 1)
            ),
        )()

    def add_flat_image(self, x, shape):
        """A layer with one or three spatial axes."""
        dims = self.pick([shape[2] * shape[3]], [1, *shape[2:]])
        x = self.op("Reshape", x, self.ints(*shape[:2], *dims))
        kernel, pads = [min(dim, 3) for dim in dims], [int(dim > 1) for dim in dims] * 2
        x = self.op("Conv", x, self.floats(shape[1], shape[1], *kernel), pads=pads)
        x = self.op(self.pick("AveragePool", "MaxPool"), x, kernel_shape=kernel, pads=pads)
        return self.op("Reshape", x, self.ints(*shape))

    def add_split(self, x, shape):
        parts = [f"part{len(self.nodes)}_{i}" for i in range(2)]
        sizes = [2, shape[2] - 2]
        inputs, old = ([x], {"split": sizes}) if self.opset < 13 else ([x, self.ints(*sizes)], {})
        self.nodes.append(onnx.helper.make_node("Split", inputs, parts, axis=2, **old))
        return self.op("Concat", parts[1], self.op("Relu", parts[0]), axis=2)

    def add_normalization(self, x, shape):
        factors = [self.floats(shape[1], deviation=1) for _ in range(3)]
        return self.op("BatchNormalization", x, *factors, self.constant(np.full(shape[1], 2, "f")))

    def add_pad(self, x, shape):
        mode = self.pick("constant", "constant", "edge", "reflect")
        fill = [self.scalar(self.pick(0, -1.5))] * self.pick(0, mode == "constant")
        return self.op("Pad", x, self.ints(0, 0, 1, 1, 0, 0, 1, 0), *fill, mode=mode)

    def add_resize(self, x, shape):
        attributes = self.some(
            mode=["nearest", "linear"],
            coordinate_transformation_mode=["asymmetric", "align_corners"],
            nearest_mode=["floor"],
        )
        scales = self.constant(np.float32([1, 1, *self.pick((2, 2), (1.5, 0.75))]))
        return self.op("Resize", x, self.constant(np.float32([])), scales, **attributes)

    def try_layer(self, layer, x):
        """Returns its result, or `x` if it leaves nothing or too much to work on."""
        n_nodes, constants = len(self.nodes), dict(self.constants)
        y = layer(x, self.shapes[x])
        model = onnx.shape_inference.infer_shapes(self.model(y, opset=self.opset))
        shape = tuple(dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim)
        # Before opset 22, ONNX and the peer disagree on the size of some pools.
        if 0 < np.prod(shape) < 10000 and peer.run(model, self.feeds())[y].shape == shape:
            self.shapes[y] = shape
            return y
        self.nodes, self.constants = self.nodes[:n_nodes], constants
        return x

    def build(self):
        windowed = [self.add_conv] * 4 + [self.add_pool] * 3 + [self.add_pad, self.add_resize]
        windowed += [self.add_flat_image, self.add_split]
        layers = [self.add_activation, self.add_movement] * 4 + [
            self.add_linear,
            self.add_binary,
        ] * 2
        layers += [self.add_gemm, self.add_join, self.add_conv_transpose, self.add_product]
        layers += [self.add_normalization]
        x = "x"
        for _ in range(self.random.integers(3, 9)):
            is_small = min(self.shapes[x][2:]) < 5
            x = self.try_layer(self.pick(*layers, *[] if is_small else windowed), x)
        x = self.try_layer(self.add_linear, x) if self.pick(0, 1) or x == "x" else x
        outputs = [y for y in self.shapes if y == x or (y != "x" and self.random.random() < 0.3)]
        return self.model(*outputs, opset=self.opset)

    def config(self):
        ids = [node.output[0] for node in self.nodes]
        floats = [id for id in ids if self.random.random() < 0.3]
        return self.pick(
            {"default": "int8"},
            {"default": "int8"},
            {"rules": [{"match": "*", "precision": "int8"}]},
            {"rules": [{"match": "*", "precision": "int8"}]},
            {"default": "int8", "nodes": {id: self.pick("fp32", "fp16") for id in floats}},
            {"default": self.pick("fp16", "int8-dynamic")},
        )


def assert_sessions_agree(path, feeds, exact, plain):
    """One flipped rounding spreads, so one session may be a little further from float."""
    for name, actual in peer.run(path, feeds, optimized=True).items():
        expected = peer.sqnr(plain[name], exact[name])
        # Of mere noise there is nothing to keep. An integer Softmax may lose one step in 255.
        assert expected < 6 or peer.sqnr(actual, exact[name]) > min(expected - 4, 42), name


@pytest.mark.parametrize("seed", range(10 * SEEDS or 60))
def test_random_networks_in_each_form(cli, seed):
    b = ImageBuilder(seed)
    model, feeds, config = b.build(), b.feeds(), b.config()
    exact = peer.run(model, feeds)
    path = cli.export(model, *configure(cli, feeds, **config))
    plain = peer.run(path, feeds)
    operators = cli.export(path, "--form", "operators", name="operators.onnx")
    standard = cli.export(operators, "--form", "qdq", name="standard.onnx")
    for form in (path, operators, standard):
        assert_sessions_agree(form, feeds, exact, plain)


@peer.on_x86
@pytest.mark.parametrize("seed", range(10 * SEEDS or 30))
def test_the_peers_own_models_are_right_or_have_an_error(cli, seed):
    b = ImageBuilder([seed, 1])
    model, feeds = cli.save(b.build(), "float.onnx"), b.feeds()
    activations, by_channel = b.pick("QInt8", "QUInt8"), b.opset >= 13 and b.pick(True, False)
    try:
        path = peer.quantize(model, feeds, activations, per_channel=by_channel)
    except (IndexError, ValueError):  # It finds no channels in some vectors.
        path = peer.quantize(model, feeds, activations)
    if errors_of(cli, path):
        return
    exact, plain = peer.run(model, feeds), peer.run(path, feeds)
    assert_sessions_agree(path, feeds, exact, plain)
    assert_sessions_agree(cli.export(path, "--form", "operators"), feeds, exact, plain)
    assert_sessions_agree(cli.export(path, "--repair"), feeds, exact, plain)
    # The peer's quantizer loses the beta of a Gemm.
    if not any(attribute.name == "beta" for node in b.nodes for attribute in node.attribute):
        in_float = cli.export(path, "--default", "fp32", "--reference", model)
        assert_sessions_agree(in_float, feeds, exact, plain)


def pooled(b, size, **attributes):
    b.shape = (1, 4, size, size)
    x = b.op("Relu", b.op("Conv", "x", b.floats(4, 4, 1, 1)))
    x = b.op("AveragePool", x, name="pool", ceil_mode=1, count_include_pad=1, **attributes)
    return b.model(b.op("Conv", x, b.floats(4, 4, 1, 1), name="y"))


@peer.on_x86
@pytest.mark.parametrize("target", ["ort-x64", "builtin"])
@pytest.mark.parametrize(
    ("size", "kernel", "pad", "is_integer"), [(7, 2, 0, True), (7, 3, 1, True), (8, 3, 1, False)]
)
def test_a_pool_is_quantized_unless_its_edge_would_be_wrong(
    cli, target, size, kernel, pad, is_integer
):
    b = Builder()
    model = pooled(b, size, kernel_shape=[kernel] * 2, strides=[2, 2], pads=[pad] * 4)
    feeds = b.feeds()
    path = export(cli, model, feeds, default="int8", target=target)
    assert peer.optimized_ops(path)["QLinearAveragePool"] == is_integer
    assert peer.sqnr(peer.run(path, feeds, optimized=True)["y"], peer.run(model, feeds)["y"]) > 30


def errors_of(cli, model):
    report = cli.json("inspect", cli.save(model), "--target", peer.TARGET)
    return [finding["code"] for finding in report["findings"] if finding["severity"] == "error"]


@peer.on_x86
def test_a_named_pool_gets_int8_and_an_error(cli):
    b = Builder()
    model, feeds = pooled(b, 8, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), b.feeds()
    config = {"default": "int8", "nodes": {"pool": "int8"}}
    assert findings(cli, model, feeds, **config)["pool-edge"]["severity"] == "error"
    path = export(cli, model, feeds, **config)
    assert errors_of(cli, path) == ["pool-edge"]
    assert peer.sqnr(peer.run(path, feeds, optimized=True)["y"], peer.run(path, feeds)["y"]) < 25


@pytest.mark.parametrize("options", [("--form", "operators"), ("--repair",)])
def test_uint8_does_not_bring_out_a_wrong_pool(cli, options):
    """The peer leaves the pool alone for as long as its result is a shared int8 tensor."""
    b = Builder()
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    pool = b.op("AveragePool", b.pair("x", np.int8), ceil_mode=1, count_include_pad=1, **window)
    shared = b.pair(pool, np.int8, 0.02)
    model, feeds = b.model(b.pair(b.op("Add", shared, shared), np.int8, 0.04)), b.feeds()
    (actual,) = peer.run(cli.export(model, *options), feeds, optimized=True).values()
    assert peer.sqnr(actual, *peer.run(model, feeds).values()) > 35


ROUTES = {
    "transpose": lambda b, x: b.op("Transpose", x, perm=[0, 1, 3, 2]),
    "transpose-relu": lambda b, x: b.op("Relu", b.op("Transpose", x, perm=[0, 2, 3, 1])),
    "relu-reshape": lambda b, x: b.op("Reshape", b.op("Relu", x), b.constant(np.array([24, 6]))),
    "pool": lambda b, x: b.op("MaxPool", x, kernel_shape=[2, 2]),
    "flatten": lambda b, x: b.op("Flatten", x, axis=3),
    "flatten-pool": lambda b, x: b.op("Flatten", b.op("MaxPool", x, kernel_shape=[2, 2])),
    "relu": lambda b, x: b.op("Relu", x),
    "tanh-transpose": lambda b, x: b.op("Transpose", b.op("Tanh", x)),
}


@peer.on_x86
@pytest.mark.parametrize("route", ROUTES)
def test_a_rounded_output_is_found_where_the_peer_rounds_it(cli, route):
    b = Builder()
    side = b.op("Tanh", "x", name="side")
    model = b.model(side, b.op("Neg", b.pair(ROUTES[route](b, side), np.uint8, zero_point=0)))
    feeds = b.feeds()
    is_wrong = peer.sqnr(peer.run(model, feeds, optimized=True)["side"], np.tanh(feeds["x"])) < 80
    assert errors_of(cli, model) == ["rounded-output"] * int(is_wrong)

    pinned = configure(cli, feeds, nodes={b.nodes[1].output[0]: "fp32"})
    for options in (pinned, ["--repair"]):
        actual = peer.run(cli.export(model, *options), feeds, optimized=True)["side"]
        assert peer.sqnr(actual, np.tanh(feeds["x"])) > 80


@pytest.mark.parametrize("has_int8_ends", [False, True])
def test_operators_get_uint8_activations(cli, has_int8_ends):
    b = Builder()
    model = b.model(b.pair(b.conv(b.pair("x", np.int8)), np.int8, 0.1))
    feeds = b.feeds()
    if has_int8_ends:
        first, *nodes, last = b.nodes
        b.nodes = nodes
        model = b.model(last.input[0])
        model.graph.input[0].name = first.output[0]
        for end in (model.graph.input[0], model.graph.output[0]):
            end.type.tensor_type.elem_type = onnx.TensorProto.INT8
        feeds = {first.output[0]: b.random.integers(-128, 128, b.shape, np.int8)}

    path = cli.export(model, "--form", "operators", "--target", "ort-x64")
    graph = onnx.load(path).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    conv = graph.node[ops(path).index("QLinearConv")]
    assert types[conv.input[2]] == types[conv.input[7]] == onnx.TensorProto.UINT8
    (expected,), (actual,) = peer.run(model, feeds).values(), peer.run(path, feeds, True).values()
    assert actual.dtype == expected.dtype
    assert peer.sqnr(actual, expected) > 40


@pytest.mark.parametrize(
    ("target", "activations", "weights"),
    [
        ("ort-x64", "UINT8", "UINT8"),
        ("ort-x64+vnni", "UINT8", "INT8"),
        ("ort-arm64", "INT8", "INT8"),
    ],
)
def test_a_layer_that_could_not_saturate_does_not_as_an_operator(cli, target, activations, weights):
    b = Builder()
    shared = b.pair("x", np.int8)
    large = b.dequantized(np.full((4, 4, 1, 1), 127, np.int8), 0.002)
    model = b.model(b.op("Add", b.pair(b.op("Conv", shared, large), np.int8), shared))
    path, feeds = cli.export(model, "--form", "operators", "--target", target), b.feeds()
    graph = onnx.load(path).graph
    types = {t.name: onnx.TensorProto.DataType.Name(t.data_type) for t in graph.initializer}
    conv = graph.node[ops(path).index("QLinearConv")]
    assert (types[conv.input[2]], types[conv.input[3]]) == (activations, weights)
    assert peer.sqnr(*cli.run_model(path, feeds).values(), *peer.run(model, feeds).values()) > 40


def test_int8_operators_are_found_and_can_be_made_uint8(cli, wild):
    def codes(model):
        return {f["code"] for f in cli.json("inspect", model, "--target", "ort-x64")["findings"]}

    assert "slow-int8-operator" in codes(wild / "qop_net_kws.onnx")
    standard = cli.export(wild / "qop_net_kws.onnx", "--form", "qdq", name="standard.onnx")
    assert "slow-int8-operator" not in codes(
        cli.export(standard, "--form", "operators", "--target", "ort-x64")
    )
