"""Small models that can saturate on AVX2, and the peer that shows it."""

import platform

import numpy as np
import onnx
import pytest
from onnx import helper

from harness import make_model, tensor_info
from qdq import Builder
from qstools import without_vnni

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


def findings(cli, model, *options, feeds=None, command="inspect"):
    if feeds:
        np.savez(cli.folder / "data.npz", **feeds)
        options += ("--data", "data.npz")
    report = cli.json(command, cli.save(model), *X64, *options)
    return [f for f in report["findings"] if f["code"] == "avx2-saturation"]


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
