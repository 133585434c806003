"""Builds small QDQ models, by hand or at random."""

import numpy as np
from onnx import helper

from harness import make_model, tensor_info

SHAPE = (1, 4, 6, 6)
CHANNELS = SHAPE[1]


class Builder:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, seed=0, shape=SHAPE):
        self.random = np.random.default_rng(seed)
        self.shape = shape
        self.nodes = []
        self.constants = {}
        self.encodings = {}

    def constant(self, array, name=None):
        name = name or f"c{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def op(self, op, *inputs, name=None, **attributes):
        name = name or f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def pair(self, value, dtype, scale=0.05, zero_point=None, implicit=False):
        """Q and DQ. The zero point is in the middle of the range, unless it is given."""
        if zero_point is None:
            zero_point = 131 if dtype == np.uint8 else 3
        params = [self.constant(np.float32(scale))]
        if not implicit:
            params.append(self.constant(dtype(zero_point)))
        integers = self.op("QuantizeLinear", value, *params)
        result = self.op("DequantizeLinear", integers, *params)
        self.encodings[result] = (dtype, scale, zero_point)
        return result

    def dequantized(self, integers, scale, zero_point=0, name=None, **attributes):
        scale = np.asarray(scale, np.float32)
        params = [scale, np.full(scale.shape, zero_point, integers.dtype)]
        if zero_point == 0 and self.omits_zero_point():
            params.pop()
        inputs = [self.constant(integers, name), *map(self.constant, params)]
        return self.op("DequantizeLinear", *inputs, **attributes)

    def omits_zero_point(self):
        return False

    def weights(self, shape, dtype=np.int8, axis=None):
        """Returns the name and the scale."""
        zero_point = 128 if dtype == np.uint8 else 0
        integers = (self.random.integers(-60, 60, shape) + zero_point).astype(dtype)
        scale = self.random.uniform(0.003, 0.006, () if axis is None else shape[axis])
        attributes = {} if axis is None else {"axis": axis}
        return self.dequantized(integers, scale, zero_point, **attributes), np.float32(scale)

    def conv(self, value, name=None, dtype=np.int8, axis=0, bias=True, bias_factor=1):
        weights, scale = self.weights((CHANNELS, CHANNELS, 3, 3), dtype, axis)
        inputs = [value, weights]
        if bias:
            integers = self.random.integers(-900, 900, CHANNELS).astype(np.int32)
            bias_scale = np.float32(self.encodings[value][1]) * scale * bias_factor
            inputs.append(self.dequantized(integers, bias_scale, axis=0))
        return self.op("Conv", *inputs, name=name, pads=[1, 1, 1, 1])

    def floats(self, *shape, deviation=0.3):
        return self.constant(self.random.normal(0, deviation, shape).astype(np.float32))

    def model(self, *outputs, opset=17):
        infos = [tensor_info(name, None) for name in outputs]
        return make_model(self.nodes, [tensor_info("x", self.shape)], infos, self.constants, opset)

    def feeds(self):
        return {"x": self.random.normal(0, 1, self.shape).astype(np.float32)}


class RandomBuilder(Builder):
    """Mixes signedness, fan-out, constants, clamps, data movement and float stretches."""

    def __init__(self, seed):
        super().__init__(seed)
        self.int8_share = self.pick(0.0, 0.3, 1.0)
        self.tensors = [self.rounded("x")]

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def omits_zero_point(self):
        return self.random.random() < 0.2

    def dtype(self):
        return np.int8 if self.random.random() < self.int8_share else np.uint8

    def rounded(self, value, from_zero=False):
        dtype = self.dtype()
        zero_point = np.iinfo(dtype).min if from_zero else None
        scale = round(self.random.uniform(0.04, 0.08), 4)
        # Behind a Relu, an omitted zero point keeps the peer from loading the model.
        if dtype == np.uint8 and not value.startswith("relu") and self.random.random() < 0.1:
            return self.pair(value, dtype, scale, 0, implicit=True)
        return self.pair(value, dtype, scale, zero_point)

    def clamped(self, value):
        if self.random.random() < 0.7:
            return self.rounded(value)
        return self.rounded(self.op("Relu", value), from_zero=self.random.random() < 0.7)

    def add_conv(self, x):
        bias = self.pick(True, False)
        dtype = self.pick(np.int8, np.int8, np.uint8)
        return self.clamped(self.conv(x, dtype=dtype, axis=self.pick(0, None), bias=bias))

    def add_float_conv(self, x):
        weights = self.floats(CHANNELS, CHANNELS, 1, 1)
        return self.clamped(self.op("Conv", x, weights, self.floats(CHANNELS)))

    def add_matmul(self, x):
        weights, _ = self.weights((6, 6), self.pick(np.int8, np.uint8), self.pick(1, None))
        product = self.op("MatMul", x, weights)
        if self.random.random() < 0.3:
            product = self.op("Add", product, self.floats(6))
        return self.clamped(product)

    def add_binary(self, x):
        other = self.pick(*self.tensors, None) or self.weights((CHANNELS, 1, 1), self.dtype())[0]
        return self.clamped(self.op(self.pick("Add", "Add", "Mul", "Sub"), x, other))

    def add_unary(self, x):
        op = self.pick("Sigmoid", "LeakyRelu", "Tanh", "HardSwish", "Relu", "AveragePool")
        window = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]} if op == "AveragePool" else {}
        return self.rounded(self.op(op, x, **window))

    def add_softmax(self, x):
        dtype = self.dtype()
        return self.pair(self.op("Softmax", x), dtype, 1 / 256, np.iinfo(dtype).min)

    def add_movement(self, x):
        if self.random.random() < 0.5:
            moved = self.op("MaxPool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
        else:
            flat = self.op("Reshape", x, self.constant(np.array([1, CHANNELS, 36])))
            flat = self.pair(self.op("Tanh", flat), *self.encodings[x])
            moved = self.op("Reshape", flat, self.constant(np.array(SHAPE)))
        return self.pick(self.rounded, lambda y: self.pair(y, *self.encodings[x]))(moved)

    def add_concat(self, x):
        joined = self.rounded(self.op("Concat", x, self.pick(*self.tensors), axis=1))
        bounds = [self.constant(np.array([n])) for n in (2, 6, 1)]
        return self.pair(self.op("Slice", joined, *bounds), *self.encodings[joined])

    def build(self):
        layers = [self.add_conv] * 3 + [self.add_binary] * 3 + [self.add_matmul] * 2
        layers += [self.add_unary, self.add_movement] * 2
        layers += [self.add_softmax, self.add_concat, self.add_float_conv]
        for _ in range(self.random.integers(2, 7)):
            self.tensors.append(self.pick(*layers)(self.tensors[-1]))
        return self.model(self.tensors[-1])
