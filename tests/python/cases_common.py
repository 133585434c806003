"""Cases for the operators of ordinary convolutional networks and transformers."""

from typing import Any

import numpy as np
import onnx

from cases import (
    IMAGE,
    Case,
    Const,
    booleans,
    case,
    floats,
    integers,
    ints,
    positive,
    scalar,
    scales,
)


def elementwise_cases() -> list[Case]:
    x = floats(*IMAGE)
    whole, divisor = integers(np.int64, 3, 4), np.array([-7, 3, -1, 50])
    anywhere = (
        "Abs Ceil Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Neg Relu Round "
        "Sigmoid Sin Softplus Tanh com.microsoft.Gelu com.microsoft.QuickGelu"
    )
    comparisons = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
    others = [IMAGE, (), (5, 1, 1), (7,), (6, 7), (5, 6, 7), (2, 1, 6, 1), (3, 1, 1, 1, 1)]
    return [
        *(case(op, x) for op in anywhere.split()),
        *(case(op, positive(*IMAGE)) for op in ("Log", "Sqrt", "Reciprocal")),
        case("Gelu", x, approximate="tanh"),
        case("Elu", x, alpha=0.3),
        case("HardSigmoid", x, alpha=0.4, beta=0.1),
        case("com.microsoft.BiasGelu", x, Const(floats(7))),
        case("com.microsoft.FastGelu", x, floats(7)),
        case("Clip", x, None, np.array(0.5, np.float32)),
        case("Clip", x, opset=9, min=-1.0, max=2.0),
        case("Clip", whole, scalar(-5, np.int64), scalar(900, np.int64)),
        *(case(op, whole) for op in ("Abs", "Neg")),
        *(case("Sub", x, floats(*shape)) for shape in others),
        *(case("Div", Const(floats(*shape)), positive(*IMAGE)) for shape in others),
        *(case(op, x, floats(5, 1, 7)) for op in ("Add", "Mul", "PRelu")),
        *(case(op, floats(7), x, floats(6, 1)) for op in ("Min", "Max", "Sum", "Mean")),
        *(case("Pow", positive(*IMAGE), y) for y in (scalar(2), floats(7), ints(3))),
        case("Pow", np.array([2, -3, 5]), np.array([10, 3, 0])),
        case("Mod", x, Const(np.float32([0.5, -0.75, 2, 1, 1, 1, 1])), fmod=1),
        case("Mod", whole, divisor, fmod=1),
        *(case(op, whole, divisor) for op in ("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")),
        case("Mul", integers(np.int32, 9), integers(np.int32, 2, 1)),
        *(case(op, np.round(x), np.round(floats(5, 1, 1))) for op in comparisons),
        *(case(op, whole % 3, np.arange(4)) for op in comparisons),
        *(case(op, booleans(4, 9), booleans(9)) for op in ("And", "Or", "Xor", "Equal")),
        case("Not", booleans(9)),
        case("Where", booleans(2, 1, 6, 7), scalar(-9), x),
        case("Where", booleans(3, 1), whole, divisor),
    ]


def conversion_cases() -> list[Case]:
    x = floats(*IMAGE)
    cases = [
        case("QuantizeLinear", x, scalar(0.03125)),
        case("QuantizeLinear", x, scalar(0.03125), output_dtype=onnx.TensorProto.INT8),
        case("DequantizeLinear", integers(np.int32, 9), positive(9), axis=0),
        case("com.microsoft.DequantizeLinear", integers(np.int16, 9), scalar(0.5)),
        case("DynamicQuantizeLinear", x, outputs=3),
        case("DynamicQuantizeLinear", np.zeros(3, np.float32), outputs=3),
        *(case("Cast", x * 9, to=to) for to in (3, 6, 7, 9, 10, 11)),
        *(case("Cast", integers(np.int64, 300), to=to) for to in (1, 2, 5, 6, 9)),
        case("Cast", booleans(9), to=1),
    ]
    granularities: list[tuple[tuple[int, ...], dict[str, int]]] = [
        ((), {}),
        ((5,), {}),
        ((2,), {"axis": 0}),
        ((7,), {"axis": -1}),
        ((2, 3, 6, 7), {"axis": 1, "block_size": 2}),
        ((2, 5, 6, 2), {"axis": 3, "block_size": 4}),
    ]
    for dtype in (np.uint8, np.int8, np.uint16, np.int16):
        for shape, attributes in granularities:
            scale, zero_point = positive(*shape) / np.float32(50), integers(dtype, *shape)
            parameters = np.asarray(scale), Const(zero_point)
            cases.append(case("QuantizeLinear", x, *parameters, **attributes))
            cases.append(
                case("DequantizeLinear", integers(dtype, *IMAGE), *parameters, **attributes)
            )
    return cases


def product_cases() -> list[Case]:
    x, w, b = floats(2, 6, 9, 8), floats(18, 6, 3, 2), floats(18)
    a, m = floats(7, 9), floats(9, 18)
    convolutions = [
        (x, w, {}),
        (x, w, {"pads": [2, 0, 1, 3], "strides": [2, 3]}),
        (x, w, {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
        (x, w, {"dilations": [2, 3], "pads": [1, 1, 1, 1]}),
        (x, floats(18, 6, 3, 3), {"pads": [1, 1, 1, 1]}),
        (x, floats(18, 6, 1, 1), {"strides": [2, 2]}),
        (x, floats(18, 2, 3, 3), {"group": 3, "pads": [1, 1, 1, 1]}),
        (x, floats(18, 1, 3, 3), {"group": 6}),
        (floats(1, 18, 7, 7), floats(18, 1, 5, 5), {"group": 18, "pads": [2, 2, 2, 2]}),
        (floats(2, 6, 20), floats(18, 6, 3), {"dilations": [2], "pads": [4, 0]}),
        (floats(1, 1, 5, 5), floats(18, 1, 5, 5), {}),
    ]
    matrices = [
        ((7, 9), (9, 18)),
        ((2, 3, 7, 9), (9, 18)),
        ((2, 1, 7, 9), (3, 9, 5)),
        ((9,), (2, 9, 4)),
        ((2, 4, 9), (9,)),
        ((9,), (9,)),
        ((3, 1), (1, 4)),
    ]
    u8 = integers(np.uint8, 2, 6, 9, 8)
    return [
        *(
            case("Conv", image, kind(weights), kind(b), **attributes)
            for image, weights, attributes in convolutions
            for kind in (Const, np.asarray)
        ),
        case("com.microsoft.FusedConv", x, w, None, floats(2, 18, 7, 7), activation="Relu"),
        *(
            case("com.microsoft.FusedConv", x, w, b, activation=name, activation_params=parameters)
            for name, parameters in [
                ("Clip", [0.0, 6.0]),
                ("LeakyRelu", [0.2]),
                ("HardSigmoid", [0.1, 0.4]),
            ]
        ),
        *(
            case("MatMul", floats(*left), kind(floats(*right)))
            for left, right in matrices
            for kind in (Const, np.asarray)
        ),
        *(case("Gemm", a, m, floats(*c)) for c in [(18,), (1, 18), (7, 1), (7, 18), ()]),
        case("Gemm", a.T.copy(), Const(m.T.copy()), b, transA=1, transB=1, alpha=0.5, beta=-2.0),
        case("com.microsoft.FusedGemm", a, m, b, activation="LeakyRelu", activation_alpha=0.3),
        case(
            "com.microsoft.FusedMatMul",
            floats(2, 9, 7),
            floats(2, 5, 9),
            transA=1,
            transB=1,
            alpha=0.1,
        ),
        # Unsigned weights, on which the peer does not saturate.
        case(
            "ConvInteger",
            u8,
            integers(np.uint8, 4, 3, 3, 3),
            np.array(9, np.uint8),
            scalar(130, np.uint8),
            group=2,
            pads=[1, 1, 1, 1],
        ),
        case(
            "MatMulInteger",
            u8,
            integers(np.uint8, 8, 5),
            np.array(9, np.uint8),
            integers(np.uint8, 5),
        ),
        *(
            case("com.microsoft.DynamicQuantizeMatMul", x, Const(integers(np.uint8, 8, 5)), *rest)
            for rest in [
                (scalar(0.02),),
                (Const(positive(5)), Const(integers(np.uint8, 5)), Const(floats(5))),
            ]
        ),
        *(
            case(
                "com.microsoft.MatMulNBits",
                floats(2, 3, 40),
                Const(integers(np.uint8, 5, 3, 8)),
                Const(positive(15)),
                zero_points,
                None,
                Const(floats(5)),
                K=40,
                N=5,
                block_size=16,
            )
            for zero_points in (None, Const(integers(np.uint8, 10)))
        ),
    ]


def layer_cases() -> list[Case]:
    x, channel = floats(*IMAGE), Const(floats(5))
    windows = [
        {"kernel_shape": [2, 3]},
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 0], "ceil_mode": 1},
        {"kernel_shape": [2, 2], "dilations": [2, 3], "pads": [1, 0, 0, 1]},
        {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
    ]
    reductions = "ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum"
    tokens = floats(2, 3, 9)
    return [
        *(case(op, x, **window) for op in ("MaxPool", "AveragePool") for window in windows),
        *(case("AveragePool", x, count_include_pad=1, **window) for window in windows[1:]),
        *(case("MaxPool", integers(t, 1, 17, 6, 7), **windows[1]) for t in (np.int8, np.uint8)),
        case("MaxPool", tokens, kernel_shape=[3], strides=[2]),
        *(
            case(op, image)
            for op in ("GlobalAveragePool", "GlobalMaxPool")
            for image in (x, tokens, floats(1, 9, 2, 3, 4))
        ),
        *(
            case(op, x, opset=opset, **axis)
            for op in ("Softmax", "LogSoftmax")
            for opset in (11, 13)
            for axis in ({}, {"axis": 2})
        ),
        case("LayerNormalization", x, floats(7), Const(floats(7))),
        case("LayerNormalization", x, Const(floats(6, 7)), axis=2, epsilon=0.1),
        case("LayerNormalization", x, floats(7), floats(6, 1), axis=2),
        case("com.microsoft.SkipLayerNormalization", tokens, floats(2, 3, 9), floats(9)),
        case(
            "com.microsoft.SkipLayerNormalization",
            tokens,
            floats(3, 9),
            floats(9),
            floats(9),
            floats(9),
        ),
        *(
            case("BatchNormalization", image, floats(5), channel, channel, positive(5))
            for image in (x, floats(3, 5))
        ),
        case("InstanceNormalization", x, floats(5), channel),
        *(
            case(op, floats(*IMAGE, low=-1.5, high=1.5), ints(*axes), keepdims=len(axes) % 2)
            for op in reductions.split()
            for axes in [(1,), (-1,), (2, 3), (0, 2)]
        ),
        case("ReduceSumSquare", x, opset=13, axes=[1]),
        case("ReduceMean", x),
        case("ReduceSum", x, noop_with_empty_axes=1),
        *(case(op, integers(np.int8, *IMAGE), ints(2)) for op in ("ReduceMax", "ReduceMin")),
        *(case(op, integers(np.int64, 4, 3), ints(1)) for op in ("ReduceSum", "ReduceProd")),
        *(
            case(op, np.round(x), axis=1, select_last_index=last)
            for op in ("ArgMax", "ArgMin")
            for last in (0, 1)
        ),
        case("ArgMax", integers(np.uint8, 4, 9), axis=-1, keepdims=0),
        case("CumSum", x, scalar(1, np.int32)),
        case("CumSum", integers(np.int64, 3, 4), scalar(-1, np.int64), exclusive=1, reverse=1),
    ]


def movement_cases(x: np.ndarray) -> list[Case]:
    deep = np.resize(x, (1, 8, 3, 5))
    return [
        case("Identity", x),
        case("Reshape", x, ints(0, -1, 7)),
        case("Flatten", x, axis=2),
        case("Unsqueeze", x, ints(1)),
        case("Squeeze", x[:1], ints(0)),
        case("Shape", x, start=1, end=-1),
        case("Size", x),
        *(case("Transpose", x, perm=p) for p in ([0, 2, 3, 1], [0, 1, 3, 2], [2, 0, 1, 3])),
        *(case("Concat", x, Const(x[::-1].copy()), x + x, axis=axis) for axis in (0, 1, -1)),
        case("Concat", x, x[:, :1], Const(x[:, :0]), axis=1),
        case("Split", x, ints(1, 4), axis=1, outputs=2),
        case("Split", x, axis=3, num_outputs=3, outputs=3),
        case("Slice", x, ints(1, -1), ints(4, -99), ints(1, 3), ints(1, -2)),
        case("Slice", x, opset=9, starts=[1], ends=[2], axes=[1]),
        case("Gather", x, np.array([[4, -1], [0, 2]], np.int32), axis=1),
        case("Gather", x, scalar(1, np.int64)),
        case("GatherElements", x, integers(np.int64, 2, 4, 9, 7, low=-6, high=5), axis=2),
        case("Expand", x[:, :, :1], ints(2, 5, 3, 1)),
        case("Tile", x, ints(1, 2, 1, 3)),
        *(
            case("Pad", x, ints(0, 1, 2, 0, 1, 0, 3, 2), mode=mode)
            for mode in ("constant", "edge", "reflect", "wrap")
        ),
        case("Pad", x, ints(-4, 1, 0, -2), x[0, 0, 0, 0, ...], ints(1, 3)),
        *(case("Resize", x, None, scales(1, 1, 2, s)) for s in (3, 0.6)),
        case(
            "Resize",
            x,
            None,
            None,
            ints(2, 5, 9, 4),
            nearest_mode="floor",
            coordinate_transformation_mode="asymmetric",
        ),
        *(
            case("DepthToSpace", deep, blocksize=2, mode=m)
            for m in ("DCR", "CRD")
            if x.dtype != np.int8
        ),
    ]


def other_cases() -> list[Case]:
    x = floats(*IMAGE)
    coordinates = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    return [
        *(
            case(
                "Resize",
                x,
                None,
                None,
                ints(2, 5, *size),
                mode="linear",
                coordinate_transformation_mode=mode,
            )
            for mode in coordinates
            for size in [(11, 14), (1, 4)]
        ),
        case("Resize", x, scales(1, 1, 2, 1.5), opset=10, mode="linear"),
        case("Upsample", x, scales(1, 1, 2, 3), opset=9),
        case("Pad", x, opset=10, pads=[0, 0, 1, 1, 0, 0, 1, 1], value=2.5),
        case("SpaceToDepth", floats(2, 3, 4, 6), blocksize=2),
        *(case("Trilu", x, scalar(k, np.int64), upper=u) for k in (-2, 0, 9) for u in (0, 1)),
        case("Dropout", x, outputs=2),
        case("Sum", x),
    ]


def conv_transpose_cases() -> list[Case]:
    x, w = floats(2, 6, 5, 4), floats(6, 5, 3, 2)
    windows: list[dict[str, Any]] = [
        {},
        {"strides": [2, 3], "pads": [1, 0, 2, 1]},
        {"strides": [2, 2], "dilations": [2, 3], "output_padding": [1, 0]},
        {"strides": [2, 2], "output_shape": [10, 7]},
        {"strides": [3, 3], "output_shape": [16, 12]},
        {"strides": [2, 2], "output_shape": [10, 7], "auto_pad": "SAME_UPPER"},
        {"strides": [2, 1], "auto_pad": "SAME_UPPER"},
        {"strides": [2, 1], "auto_pad": "SAME_LOWER"},
        {"strides": [2, 2], "auto_pad": "VALID"},
    ]
    return [
        *(case("ConvTranspose", x, Const(w), Const(floats(5)), **window) for window in windows),
        case("ConvTranspose", x, w, floats(15), group=3, strides=[2, 2]),
        case("ConvTranspose", x, Const(floats(6, 1, 4, 4)), group=6, strides=[2, 2], pads=[1] * 4),
        case("ConvTranspose", x, Const(floats(6, 1, 1, 1))),
        case("ConvTranspose", floats(1, 3, 19), floats(3, 7, 5), strides=[3], pads=[2, 1]),
    ]
