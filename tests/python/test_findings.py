"""Each cause on a model that has it, with the peer to confirm that the node stays in float."""

import numpy as np
import pytest
from onnx import helper

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, make_model, tensor_info
from qdq import Builder


def findings(cli, model, *options):
    return cli.json("inspect", cli.save(model), *options)["findings"]


def summary(cli, model, *options):
    return [(f["code"], f["tensor"], sorted(f["nodes"])) for f in findings(cli, model, *options)]


def residual_block(dtype):
    b = Builder()
    skip = b.pair(b.conv(b.pair("x", dtype), name="first"), dtype)
    branch = b.pair(b.conv(skip, name="second"), dtype)
    return b.model(b.pair(b.op("Add", skip, branch, name="sum"), dtype))


def constant_addend(dtype):
    b = Builder()
    addend = b.dequantized(np.arange(6).astype(dtype), 0.1, name="addend")
    return b.model(b.pair(b.op("Add", b.pair("x", np.int8), addend, name="sum"), np.int8))


def test_one_shared_tensor_is_one_finding(cli):
    assert summary(cli, residual_block(np.int8)) == [
        ("shared-int8-tensor", "first", ["first", "second", "sum"])
    ]


def test_an_int8_constant_is_named(cli):
    assert summary(cli, constant_addend(np.int8)) == [("int8-constant", "addend", ["sum"])]


@pytest.mark.parametrize("build", [residual_block, constant_addend])
def test_the_advised_repair_and_our_optimizer_leave_nothing(cli, build):
    assert findings(cli, build(np.uint8)) == []
    assert findings(cli, build(np.int8), "--target", "builtin") == []


def symmetric_relu(b):
    relu = b.op("Relu", b.conv(b.pair("x", np.uint8), name="node"))
    return [b.pair(relu, np.uint8, zero_point=128)]


def swish(b):
    y = b.conv(b.pair("x", np.uint8), name="node")
    return [b.pair(b.op("Mul", y, b.op("Sigmoid", y)), np.uint8)]


def float_and_quantized(b):
    y = b.conv(b.pair("x", np.uint8), name="node")
    return [b.pair(y, np.uint8), b.op("Neg", y)]


def float_bias(b):
    product = b.op("MatMul", b.pair("x", np.uint8), b.weights((6, 5))[0], name="node")
    return [b.op("Add", product, b.floats(5))]


def float_addend(b):
    return [b.pair(b.op("Add", b.pair("x", np.uint8), b.floats(6), name="node"), np.uint8)]


def wide(b):
    return [b.pair(b.op("Sigmoid", b.pair("x", np.int16), name="node"), np.int16)]


def rescaled_pool(b):
    pooled = b.op("MaxPool", b.pair("x", np.uint8), name="node", kernel_shape=[2, 2])
    return [b.pair(pooled, np.uint8, 0.03)]


def hard_swish(b):
    return [b.pair(b.op("HardSwish", b.pair("x", np.uint8), name="node"), np.uint8)]


@peer.on_x86
@pytest.mark.parametrize(
    ("build", "code"),
    [
        (symmetric_relu, "unfused-activation"),
        (swish, "float-output"),
        (float_and_quantized, "shared-float-output"),
        (float_bias, "bias-form"),
        (float_addend, "float-input"),
        (wide, "not-8-bit"),
        (rescaled_pool, "requantized-movement"),
        (hard_swish, "no-integer-kernel"),
    ],
)
def test_names_the_cause(cli, build, code):
    builder = Builder()
    model = builder.model(*build(builder), opset=21)
    assert [(f["code"], "node" in f["nodes"]) for f in findings(cli, model)] == [(code, True)]
    fused = peer.quantization_ops(peer.optimized_ops(model))
    assert fused.keys() <= {"QuantizeLinear", "DequantizeLinear"}


def test_a_short_float_chain_is_noted_unless_it_becomes_a_table(cli):
    b = Builder()
    quotient = b.op("Div", b.pair("x", np.uint8), b.constant(np.float32(1.4)), name="quotient")
    model = b.model(b.pair(b.op("Erf", quotient, name="erf"), np.uint8))
    assert [(f["code"], f["nodes"]) for f in findings(cli, model)] == [
        ("no-integer-kernel", ["quotient"]),
        ("no-integer-kernel", ["erf"]),
    ]
    assert findings(cli, model, "--target", "builtin") == []


def test_a_bias_scale_is_judged_by_version(cli):
    b = Builder()
    model = b.model(b.pair(b.conv(b.pair("x", np.uint8), bias_factor=0.5), np.uint8))
    (old,) = findings(cli, model, "--target", "ort-x64@1.24")
    (new,) = findings(cli, model, "--target", "ort-x64@1.30")
    assert (old["code"], old["severity"]) == ("wrong-bias-scale", "error")
    assert (new["code"], new["severity"]) == ("bias-form", "warning")


def test_scales_on_the_input_channels_are_an_error(cli):
    b = Builder()
    model = b.model(b.pair(b.conv(b.pair("x", np.uint8), axis=1, bias=False), np.uint8))
    assert [f["code"] for f in findings(cli, model)] == [
        "wrong-quantization-axis",
        "weight-scale-axis",
    ]


def test_a_float_layer_between_pairs_is_reported(cli):
    b = Builder()
    model = b.model(b.pair(b.op("Conv", b.pair("x", np.uint8), b.floats(4, 4, 1, 1)), np.uint8))
    assert [f["code"] for f in findings(cli, model)] == ["quantized-at-load", "avx2-saturation"]


@pytest.mark.parametrize("scale", [0, np.nan, np.inf])
def test_senseless_scales(cli, scale):
    b = Builder()
    codes = [f["code"] for f in findings(cli, b.model(b.pair("x", np.uint8, scale)))]
    assert codes == ["invalid-scale"]


def test_inputs_of_two_types_conflict(cli):
    inputs = [tensor_info("a", [2]), tensor_info("b", [2], np.float16)]
    model = make_model(
        [helper.make_node("Add", ["a", "b"], ["y"])], inputs, [tensor_info("y", [2])]
    )
    assert summary(cli, model) == [("dtype-conflict", "b", ["y"])]


def test_a_wrong_declaration_conflicts(cli):
    cast = helper.make_node("Cast", ["a"], ["y"], to=1)
    model = make_model(
        [cast], [tensor_info("a", [2], np.int32)], [tensor_info("y", [2], np.float16)]
    )
    assert summary(cli, model) == [("dtype-conflict", "y", ["y"])]


def test_an_invalid_node_is_named_as_such(cli):
    inputs = [tensor_info("a", [2]), tensor_info("b", [3])]
    model = make_model(
        [helper.make_node("Add", ["a", "b"], ["y"])], inputs, [tensor_info("y", [2])]
    )
    assert summary(cli, model) == [("invalid-graph", None, ["y"])]
    assert "Shapes 2 and 3 do not go together" in cli.error("profile", "model.onnx")


def test_the_example_has_both_main_causes(cli):
    warnings = {f["code"] for f in findings(cli, EXAMPLE_QDQ) if f["severity"] != "note"}
    assert warnings == {"shared-int8-tensor", "int8-constant", "avx2-saturation"}
    assert findings(cli, EXAMPLE_FLOAT) == []
