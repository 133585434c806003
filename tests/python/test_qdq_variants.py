"""Every kind of Q and DQ, around a MatMul: it runs, is inspected, and takes another precision.

The expected numbers follow the specification's formulas, since ONNX Runtime lacks several types.
"""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness import Cli, make_model, tensor_info
from peer import sqnr


@dataclass(frozen=True)
class Variant:
    stored: str
    scale: str = "FLOAT"
    granularity: str = "tensor"
    has_zero_point: bool = True
    domain: str = ""

    @property
    def zero_point(self) -> int:
        return {"INT": -1, "UIN": 1}.get(self.stored[:3], 0) if self.has_zero_point else 0


VARIANTS = [
    *(Variant(name, granularity="axis") for name in ("INT16", "UINT16", "INT4", "UINT2")),
    *(Variant(name, granularity="block") for name in ("INT8", "UINT4", "INT2", "FLOAT4E2M1")),
    *(Variant(f"FLOAT8{name}") for name in ("E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ")),
    *(Variant(name, has_zero_point=False) for name in ("INT8", "INT4", "FLOAT8E4M3FN")),
    *(Variant("INT8", scale, "axis") for scale in ("FLOAT16", "BFLOAT16")),
    Variant("FLOAT8E4M3FN", "FLOAT8E8M0", "block"),
    *(Variant(name, domain="com.microsoft") for name in ("UINT8", "INT16", "INT4")),
]
GRANULARITIES: dict[str, tuple[tuple[int, ...], dict[str, int]]] = {
    "tensor": ((), {}),
    "axis": ((5,), {"axis": -1}),
    "block": ((3, 5), {"axis": 0, "block_size": 4}),
}


def typed(array: Any, name: str) -> np.ndarray:
    return np.asarray(array).astype(helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name)))


def quantized(v: Variant, x: np.ndarray) -> np.ndarray:
    """After a Q and a DQ with a scale of 0.5."""
    if "INT" not in v.stored:
        return np.float32(typed(x * 2, v.stored)) / 2
    limits = ml_dtypes.iinfo(typed(0, v.stored).dtype)
    return (np.clip(np.rint(x * 2) + v.zero_point, limits.min, limits.max) - v.zero_point) / 2


def build(v: Variant) -> tuple[onnx.ModelProto, np.ndarray]:
    """Returns the real weights too. With powers of two and small numbers, no sum is rounded."""
    rng = np.random.default_rng(0)
    shape, placement = GRANULARITIES[v.granularity]
    real = "FLOAT" if v.scale == "FLOAT8E8M0" else v.scale
    constants = {
        "w": typed(rng.integers(0, 2, (10, 5)), v.stored),
        "w_scale": typed(2.0 ** rng.integers(-1, 1, shape), v.scale),
        "w_zero": typed(np.full(shape, v.zero_point), v.stored),
        "scale": typed(0.5, v.scale),
        "zero": typed(v.zero_point, v.stored),
    }
    to_real = {"output_dtype": TensorProto.FLOAT} if v.scale != real else {}
    to_stored = {} if v.has_zero_point else {"output_dtype": getattr(TensorProto, v.stored)}

    def convert(op: str, x: str, y: str, prefix: str = "", **attributes: Any) -> onnx.NodeProto:
        inputs = [x, f"{prefix}scale", f"{prefix}zero"][: 2 + v.has_zero_point]
        return helper.make_node(f"{op}Linear", inputs, [y], domain=v.domain, **attributes)

    nodes = [
        helper.make_node("Cast", ["x"], ["real"], to=getattr(TensorProto, real)),
        convert("Quantize", "real", "x_q", **to_stored),
        convert("Dequantize", "x_q", "x_dq", **to_real),
        convert("Dequantize", "w", "w_dq", "w_", **placement, **to_real),
        helper.make_node("MatMul", ["x_dq", "w_dq"], ["product"]),
        convert("Quantize", "product", "y_q", **to_stored),
        convert("Dequantize", "y_q", "y_dq", **to_real),
        helper.make_node("Cast", ["y_dq"], ["y"], to=TensorProto.FLOAT),
    ]
    steps = np.float32(constants["w_scale"])
    if v.granularity == "block":
        steps = np.repeat(steps, 4, axis=0)[:10]
    inputs, outputs = [tensor_info("x", [7, 10])], [tensor_info("y", [7, 5])]
    model = make_model(nodes, inputs, outputs, constants, 25)
    return model, (np.float32(constants["w"]) - v.zero_point) * steps


@pytest.mark.parametrize("v", VARIANTS, ids=lambda v: "-".join(map(str, vars(v).values())))
def test_variant(cli: Cli, v: Variant) -> None:
    model, weights = build(v)
    x = np.float32(np.random.default_rng(1).integers(-24, 24, (7, 10)) / 16)
    expected = quantized(v, quantized(v, x) @ weights)
    assert len(np.unique(expected)) > 1

    for options in ([], ["--no-fuse"], ["--target", "ort-x64"]):
        np.testing.assert_array_equal(cli.run_model(model, {"x": x}, *options)["y"], expected)

    report = cli.json("inspect", cli.save(model))
    codes = {finding["code"] for finding in report["findings"]}
    assert not codes & {"invalid-graph", "invalid-scale", "dtype-conflict"}

    raised = cli.export(model, "--default", "fp32")
    assert not any("Linear" in node.op_type for node in onnx.load(raised).graph.node)
    np.testing.assert_array_equal(cli.run_model(raised, {"x": x})["y"], x @ weights)


@pytest.mark.parametrize(("precision", "least_sqnr"), [("fp32", 45), ("fp16", 45), ("int8", 30)])
def test_bfloat16_takes_a_precision(cli: Cli, precision: str, least_sqnr: float) -> None:
    rng = np.random.default_rng(0)
    x, w = (typed(rng.normal(size=shape), "BFLOAT16") for shape in [(4, 32), (32, 32)])
    nodes = [
        helper.make_node("Cast", ["x"], ["real"], to=TensorProto.BFLOAT16),
        helper.make_node("MatMul", ["real", "w"], ["product"]),
        helper.make_node("Cast", ["product"], ["y"], to=TensorProto.FLOAT),
    ]
    model = make_model(nodes, [tensor_info("x", [4, 32])], [tensor_info("y", [4, 32])], {"w": w})
    np.savez(cli.folder / "x.npz", x=np.float32(x))

    exported = cli.export(model, "--default", precision, "--calibration-data", "x.npz")
    stored = {"fp32": TensorProto.FLOAT, "fp16": TensorProto.FLOAT16, "int8": TensorProto.INT8}
    (weights,) = [t for t in onnx.load(exported).graph.initializer if len(t.dims) == 2]
    assert weights.data_type == stored[precision]
    found = cli.run_model(exported, cli.folder / "x.npz")["y"]
    assert sqnr(found, np.float32(x) @ np.float32(w)) > least_sqnr
