"""Export in QDQ form, in operator form, and as the OpenVINO target strips it."""

import collections

import numpy as np
import onnx
import pytest
from onnx import helper

import peer
from harness import (
    EXAMPLE_FLOAT,
    EXAMPLE_QDQ,
    EXAMPLE_SAMPLES,
    load_arrays,
    make_model,
    tensor_info,
    wild_names,
)
from qdq import SHAPE, Builder, RandomBuilder

MICROSOFT = "com.microsoft"
OPENVINO = ("--target", "openvino-npu")
# One flipped rounding spreads through a quantized model, so two right ones agree only this far.
DEEP_SQNR = 18
# It has an Identity of int4.
PEER_CANNOT_LOAD = "qdq_int4_blocked_fp16.onnx"


def ops(model):
    return collections.Counter(node.op_type for node in model.graph.node)


def integer_ops(model):
    return {op: n for op, n in peer.quantization_ops(ops(model)).items() if "izeLinear" not in op}


def domains(model):
    return {opset.domain for opset in model.opset_import}


def shaped(model):
    """The checker wants the shapes of outputs."""
    for output in model.graph.output:
        if not output.type.tensor_type.HasField("shape"):
            output.type.tensor_type.shape.dim.extend(
                onnx.TensorShapeProto.Dimension() for _ in SHAPE
            )
    return model


def convert(cli, model, form, *options):
    result = onnx.load(cli.export(model, "--form", form, *options))
    onnx.checker.check_model(result, full_check=True)
    return result


def random_feeds(model):
    random = np.random.default_rng(0)
    constants = {tensor.name for tensor in model.graph.initializer}
    feeds = {}
    for info in model.graph.input:
        if info.name not in constants:
            tensor = info.type.tensor_type
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [max(dim.dim_value, 1) for dim in tensor.shape.dim]
            is_float = np.issubdtype(dtype, np.floating)
            numbers = random.normal(0, 1, shape) if is_float else random.integers(0, 100, shape)
            feeds[info.name] = numbers.astype(dtype)
    return feeds


def types(arrays):
    return {name: (array.dtype, array.shape) for name, array in arrays.items()}


def assert_agree(actual, expected, sqnr=DEEP_SQNR):
    assert types(actual) == types(expected)
    for name, array in expected.items():
        assert peer.sqnr(actual[name], array) >= sqnr, name


def test_example_round_trip(cli):
    source = onnx.load(EXAMPLE_QDQ)
    operators = convert(cli, EXAMPLE_QDQ, "operators")
    back = convert(cli, operators, "qdq")
    assert ops(operators)["QLinearConv"] == ops(source)["Conv"]
    assert ops(operators)["QLinearAdd"] == ops(source)["Add"]
    assert not integer_ops(back)
    assert MICROSOFT in domains(operators) - domains(back)

    name = source.graph.input[0].name
    samples = load_arrays(EXAMPLE_SAMPLES)[name][:8]
    expected = peer.run_each(source, name, samples)
    assert peer.sqnr(peer.run_each(operators, name, samples), expected) >= DEEP_SQNR
    np.testing.assert_array_equal(peer.run_each(back, name, samples), expected)


@pytest.mark.parametrize("seed", range(60))
def test_random_round_trip(cli, seed):
    builder = RandomBuilder(seed)
    source, feeds = shaped(builder.build()), builder.feeds()
    expected = peer.run(source, feeds)
    operators = convert(cli, source, "operators")
    back = convert(cli, operators, "qdq")
    assert_agree(peer.run(operators, feeds), expected, 30)
    assert_agree(peer.run(back, feeds), expected, 60)
    assert not integer_ops(back)
    assert domains(back) == {""}


def test_operator_form_of_a_public_model(cli, wild):
    source = onnx.load(wild / "qop_net_kws.onnx")
    feeds = random_feeds(source)
    standard = convert(cli, source, "qdq")
    assert not integer_ops(standard)
    assert MICROSOFT not in domains(standard)
    assert_agree(peer.run(standard, feeds), cli.run_model(source, feeds))
    assert integer_ops(convert(cli, standard, "operators")) == integer_ops(source)


@pytest.mark.parametrize("name", [n for n in wild_names("qdq_*.onnx") if n != PEER_CANNOT_LOAD])
def test_public_qdq_models(cli, wild, name):
    source = shaped(onnx.load(wild / name))
    feeds = random_feeds(source)
    expected = peer.run(source, feeds)

    operators = convert(cli, source, "operators")
    back = convert(cli, operators, "qdq")
    assert not integer_ops(back)
    assert_agree(peer.run(back, feeds), expected)
    actual = peer.run(operators, feeds)
    # Full-range weights saturate in the peer's integer kernels, so ours judge where they can.
    if integer_ops(operators) and "ConvTranspose" not in ops(operators):
        actual = cli.run_model(operators, feeds)
    assert_agree(actual, expected)

    stripped = peer.run(convert(cli, source, "target", *OPENVINO), feeds)
    assert types(stripped) == types(expected)


class Operator:
    """One integer operator, on inputs of the graph and on constants."""

    def __init__(self, dtype):
        self.dtype = dtype
        self.builder = Builder()
        self.feeds = {}
        self.middle = 120 if dtype == np.uint8 else -5

    def params(self, scale):
        return [*map(self.builder.constant, (np.float32(scale), self.dtype(self.middle)))]

    def input(self, *shape):
        name = f"x{len(self.feeds)}"
        numbers = self.builder.random.integers(-100, 100, shape) + self.middle
        self.feeds[name] = numbers.astype(self.dtype)
        return [name, *self.params(0.02 + 0.01 * len(self.feeds))]

    def weights(self, *shape, channels=()):
        random, constant = self.builder.random, self.builder.constant
        scale = random.uniform(0.003, 0.006, channels)
        integers = random.integers(-60, 60, shape).astype(np.int8)
        zero_point = np.zeros(channels, np.int8)
        return [constant(integers), constant(np.float32(scale)), constant(zero_point)]

    def bias(self, count):
        return self.builder.constant(self.builder.random.integers(-4000, 4000, count, np.int32))

    def model(self, op, inputs, rank, dtype=None, opset=17, attributes=None):
        domain = "" if op in ("QLinearConv", "QLinearMatMul") else MICROSOFT
        node = helper.make_node(op, inputs, ["y"], "the node", domain=domain, **(attributes or {}))
        infos = [tensor_info(name, a.shape, a.dtype) for name, a in self.feeds.items()]
        output = tensor_info("y", [None] * rank, dtype or self.dtype)
        return make_model([node], infos, [output], self.builder.constants, opset)

    def conv(self, opset=17, channels=3):
        weights = self.weights(3, 4, 3, 3, channels=channels)
        if channels:
            weights[2] = self.builder.constant(np.int8(0))
        inputs = [*self.input(*SHAPE), *weights, *self.params(0.05), self.bias(3)]
        return self.model("QLinearConv", inputs, 4, opset=opset)

    def conv_of_opset_10(self):
        return self.conv(10, ())

    def matmul(self):
        inputs = [*self.input(2, 5, 6), *self.weights(6, 4, channels=4), *self.params(0.02)]
        return self.model("QLinearMatMul", inputs, 3)

    def gemm(self):
        weights = self.weights(4, 6, channels=4)
        inputs = [*self.input(5, 6), *weights, self.bias(4), *self.params(0.02)]
        return self.model("QGemm", inputs, 2, attributes={"transB": 1, "alpha": 0.5})

    def gemm_to_float(self):
        return self.model("QGemm", [*self.input(5, 6), *self.weights(6, 4)], 2, np.float32)

    def matmul_to_float(self):
        pairs = zip(self.input(5, 6), self.weights(6, 4, channels=4), strict=True)
        inputs = [name for pair in pairs for name in pair] + [self.builder.floats(4)]
        return self.model("MatMulIntegerToFloat", inputs, 2, np.float32)

    def add_without_zero_point(self):
        inputs = [*self.input(5, 6), *self.input(6), self.params(0.1)[0]]
        return self.model("QLinearAdd", inputs, 2)

    def mul(self):
        return self.model("QLinearMul", [*self.input(5, 6), *self.input(6), *self.params(0.1)], 2)

    def concat(self):
        inputs = [*self.params(0.04), *self.input(2, 3), *self.input(2, 4), *self.input(2, 1)]
        return self.model("QLinearConcat", inputs, 2, attributes={"axis": 1})

    def where(self):
        condition = self.builder.constant(np.array([True, False, True]))
        inputs = [condition, *self.input(4, 3), *self.input(4, 3), *self.params(0.04)]
        return self.model("QLinearWhere", inputs, 2)

    def unary(self, op, scale=0.02, **attributes):
        return self.model(op, [*self.input(*SHAPE), *self.params(scale)], 4, attributes=attributes)

    def pool(self):
        return self.unary("QLinearAveragePool", kernel_shape=[3, 3], channels_last=0)

    def global_pool(self):
        return self.unary("QLinearGlobalAveragePool", 0.005)

    def leaky_relu(self):
        return self.unary("QLinearLeakyRelu", alpha=0.3)

    def sigmoid(self):
        return self.unary("QLinearSigmoid", 1 / 128)

    def softmax(self):
        return self.unary("QLinearSoftmax", 1 / 128, axis=1, opset=13)


OPERATORS = [
    *(Operator.conv, Operator.conv_of_opset_10, Operator.matmul, Operator.matmul_to_float),
    *(Operator.gemm, Operator.gemm_to_float, Operator.add_without_zero_point, Operator.mul),
    *(Operator.concat, Operator.where, Operator.pool, Operator.global_pool),
    *(Operator.leaky_relu, Operator.sigmoid, Operator.softmax),
]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("build", OPERATORS)
def test_each_operator_both_ways(cli, build, dtype):
    operator = Operator(dtype)
    source = build(operator)
    expected = peer.run(source, operator.feeds)["y"]
    standard = convert(cli, source, "qdq")
    back = convert(cli, standard, "operators")

    assert (integer_ops(standard), domains(standard)) == ({}, {""})
    assert integer_ops(back) == integer_ops(source)
    for model in (standard, back):
        assert "the node" in [node.name for node in model.graph.node]
        actual = peer.run(model, operator.feeds)["y"]
        assert actual.dtype == expected.dtype
        step = 1e-5 if expected.dtype == np.float32 else 1
        np.testing.assert_allclose(actual.astype(float), expected, rtol=0, atol=step)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda o: o.conv(opset=12), "need opset 13, and the model has 12"),
        (lambda o: o.unary("QLinearGlobalAveragePool", channels_last=1), "channels last"),
        (lambda o: o.unary("QLinearSoftmax", axis=1, opset=11), "axis means something else"),
        (lambda o: o.model("QLinearAdd", o.input(2), 1), "not valid"),
    ],
)
def test_operator_without_qdq_form(cli, build, cause):
    message = cli.error("export", cli.save(build(Operator(np.uint8))), "--form=qdq", "-o", "o.onnx")
    assert all(words in message for words in ("model.onnx", "“y”", cause))
    assert not (cli.folder / "o.onnx").exists()


@pytest.mark.parametrize(
    ("layer", "converted"),
    [
        (lambda b, x: b.pair(b.conv(x), np.uint8), True),
        (lambda b, x: b.pair(b.op("Relu", b.conv(x)), np.uint8, zero_point=0), True),
        (lambda b, x: b.pair(b.op("Relu", b.conv(x)), np.uint8), False),
        (lambda b, x: b.pair(b.conv(x), np.int8), True),
        (lambda b, x: b.pair(b.conv(x, bias_factor=1.005), np.uint8), False),
        (lambda b, x: b.pair(b.conv(x, axis=1, bias=False), np.uint8), False),
        (lambda b, x: b.pair(b.op("Add", x, b.pair("x", np.int8)), np.uint8), True),
        (lambda b, x: b.pair(b.op("Softmax", x), np.uint8, 0.3, 0), False),
    ],
)
def test_only_right_operators_are_made(cli, layer, converted):
    builder = Builder()
    source = shaped(builder.model(layer(builder, builder.pair("x", np.uint8))))
    result = convert(cli, source, "operators")
    feeds = builder.feeds()
    assert bool(integer_ops(result)) == converted
    assert converted or result.graph.node == source.graph.node
    assert_agree(peer.run(result, feeds), peer.run(source, feeds), 40)


@pytest.mark.parametrize(("clamp", "n_conversions"), [(False, 2), (True, 4)])
def test_data_moves_as_integers_unless_it_is_clamped(cli, clamp, n_conversions):
    b = Builder()
    moved = b.op("Transpose", b.pair("x", np.int8))
    source = shaped(b.model(b.pair(b.op("Relu", moved) if clamp else moved, np.int8)))
    result, feeds = convert(cli, source, "operators"), b.feeds()
    assert sum("izeLinear" in node.op_type for node in result.graph.node) == n_conversions
    np.testing.assert_equal(peer.run(result, feeds), peer.run(source, feeds))


def test_an_int8_output_keeps_its_type_and_its_layer_stays_qdq(cli):
    b = Builder()
    source = b.model(b.pair(b.conv(b.pair("x", np.uint8)), np.int8))
    source.graph.output.append(tensor_info(source.graph.node[-2].output[0], None, np.int8))
    source = shaped(source)
    assert convert(cli, source, "operators").graph.node == source.graph.node


@pytest.mark.parametrize("op", ["Conv", "MatMul", "Gemm", "Add", "Concat", "GlobalAveragePool"])
def test_omitted_zero_points_are_written_out(cli, op):
    builder = Builder(shape=(6, 6) if op == "Gemm" else SHAPE)
    x = builder.pair("x", np.uint8, zero_point=0)
    if op == "Conv":
        y = builder.conv(x)
    elif op in ("MatMul", "Gemm"):
        y = builder.op(op, x, builder.weights((6, 6), axis=1)[0])
    else:
        attributes = {"axis": 1} if op == "Concat" else {}
        y = builder.op(op, *[x] * (1 if "Pool" in op else 2), **attributes)
    y = builder.pair(y, np.uint8, zero_point=0)
    for node in builder.nodes:
        if "izeLinear" in node.op_type:
            del node.input[2]
    source, feeds = builder.model(y), builder.feeds()
    result = onnx.load(cli.export(source, "--form", "operators"))
    assert op not in ops(result)
    assert_agree(peer.run(result, feeds), peer.run(source, feeds), 40)


def test_the_rest_survives(cli):
    builder = Builder()
    y = builder.pair(builder.conv(builder.pair("x", np.uint8)), np.uint8)
    builder.op("Mystery", y, name="unknown", domain=MICROSOFT, secret=3)
    builder.op("Neg", builder.op("Identity", builder.floats(2)), name="dead")
    builder.constant(np.float32(1), "unused")
    source = builder.model("unknown")
    helper.set_model_props(source, {"author": "somebody"})

    result = source
    for form in ("operators", "qdq"):
        result = onnx.load(cli.export(result, "--form", form))
        assert result.metadata_props == source.metadata_props
        assert all(node in result.graph.node for node in source.graph.node[-3:])
        assert "unused" in [tensor.name for tensor in result.graph.initializer]
        assert MICROSOFT in domains(result)


@pytest.mark.parametrize(
    ("dtype", "opset", "domain"), [(np.int8, 11, ""), (np.int16, 17, MICROSOFT), (np.int16, 21, "")]
)
def test_conversions_become_standard_where_the_opset_allows(cli, dtype, opset, domain):
    builder = Builder()
    y = builder.pair("x", dtype)
    for node in builder.nodes:
        node.domain = MICROSOFT
        node.attribute.append(helper.make_attribute("axis", 1))
    source, feeds = shaped(builder.model(y, opset=opset)), builder.feeds()
    result = convert(cli, source, "qdq")
    assert {node.domain for node in result.graph.node} == {domain}
    assert domains(result) == {"", domain}
    assert_agree(peer.run(result, feeds), peer.run(source, feeds), np.inf)


def test_bias_follows_a_scale_that_is_fed(cli):
    operator = Operator(np.uint8)
    source = operator.conv()
    scale = source.graph.node[0].input[1]
    source.graph.input.append(tensor_info(scale, []))
    feeds = {**operator.feeds, scale: np.array(0.06, np.float32)}
    actual = peer.run(convert(cli, source, "qdq"), feeds)["y"]
    np.testing.assert_allclose(actual.astype(float), peer.run(source, feeds)["y"], rtol=0, atol=1)


def test_import_stays_for_a_subgraph(cli):
    builder = Builder()
    gelu = helper.make_node("Gelu", ["x"], ["inner"], domain=MICROSOFT)
    branch = helper.make_graph([gelu], "branch", [], [tensor_info("inner", SHAPE)])
    y = builder.op("If", builder.constant(True), then_branch=branch, else_branch=branch)
    source = shaped(builder.model(y))
    source.opset_import.append(helper.make_opsetid(MICROSOFT, 1))
    assert MICROSOFT in domains(convert(cli, source, "qdq"))


def test_bad_forms(cli):
    assert "keep, qdq" in cli.error("export", EXAMPLE_QDQ, "--form", "qop", "-o", "o.onnx")
    assert "not standard" in cli.error("export", EXAMPLE_QDQ, "--form", "target", "-o", "o.onnx")


def codes(report):
    return {finding["code"] for finding in report["findings"]}


@pytest.mark.parametrize("seed", range(30))
def test_stripped_export_is_what_is_predicted_and_run(cli, seed):
    builder = RandomBuilder(seed)
    source, feeds = shaped(builder.build()), builder.feeds()
    report = cli.json("inspect", cli.save(source), *OPENVINO)
    stripped = onnx.load(cli.export(source, *OPENVINO))
    onnx.checker.check_model(stripped, full_check=True)
    assert report["predicted"] == ops(stripped)
    assert codes(report) <= {"qdq-stripped", "stripped-activation", "quantized-at-load"}
    assert_agree(cli.run_model(source, feeds, *OPENVINO), peer.run(stripped, feeds), 30)


def test_float_model_is_not_stripped(cli):
    stripped = cli.export(EXAMPLE_FLOAT, *OPENVINO, name="stripped.onnx")
    assert stripped.read_bytes() == cli.export(EXAMPLE_FLOAT).read_bytes()
    cli("profile", EXAMPLE_FLOAT, *OPENVINO, "--runs", 1)


@pytest.mark.parametrize(
    ("dtype", "zero_point", "keeps_relu", "expected"),
    [
        (np.uint8, 0, False, set()),
        (np.uint16, 30000, False, {"qdq-stripped"}),
        (np.uint16, 0, True, {"qdq-stripped"}),
        (np.uint16, 0, False, {"stripped-activation"}),
    ],
)
def test_stripping_findings(cli, dtype, zero_point, keeps_relu, expected):
    builder = Builder()
    layer = builder.conv(builder.pair("x", dtype))
    y = builder.pair(builder.op("Relu", layer) if keeps_relu else layer, dtype, 0.05, zero_point)
    source, feeds = shaped(builder.model(y, opset=21)), builder.feeds()
    report = cli.json("inspect", cli.save(source), *OPENVINO)
    assert codes(report) == expected
    assert all(finding["tensor"] for finding in report["findings"])
    assert (report["integer_macs"] > 0) == (dtype == np.uint8)

    before, after = (peer.run(m, feeds)[y] for m in (source, cli.export(source, *OPENVINO)))
    assert (before.min() >= 0 > after.min()) == ("stripped-activation" in expected)
