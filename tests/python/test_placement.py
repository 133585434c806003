"""How nodes between and behind INT8 layers are written, judged by ONNX Runtime's optimizer."""

import numpy as np
import onnx
from onnx import helper

import peer
from harness import make_model, tensor_info

CHANNELS = 16
SHAPE = [1, CHANNELS, 8, 8]
RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.normal(size=(24, *SHAPE[1:])).astype(np.float32)
WEIGHTS = {
    name: RANDOM.normal(0, 0.1, (CHANNELS, CHANNELS, 3, 3)).astype(np.float32) for name in "vw"
}
PORTS = [tensor_info("x", SHAPE)], [tensor_info("y", SHAPE)]


def conv(source, weights, result):
    return helper.make_node("Conv", [source, weights], [result], pads=[1] * 4)


def silu_model(cli, operands=("a", "gate")):
    silu = [helper.make_node("Sigmoid", ["a"], ["gate"]), helper.make_node("Mul", operands, ["b"])]
    np.save(cli.folder / "x.npy", IMAGES)
    return cli.save(make_model([conv("x", "v", "a"), *silu, conv("b", "w", "y")], *PORTS, WEIGHTS))


def test_a_float_silu_between_integer_convolutions_is_fused(cli):
    (cli.folder / "silu.yaml").write_text("version: 1\ndefault: int8\nnodes:\n  gate: fp32\n")
    for operands in (("a", "gate"), ("gate", "a")):
        model = silu_model(cli, operands)
        exported = cli.export(model, "--config", "silu.yaml", "--data", "x.npy")
        ops = peer.optimized_ops(exported)
        assert (ops["QLinearConv"], ops["QuickGelu"], ops["DequantizeLinear"]) == (2, 1, 2)
        assert {node.domain for node in onnx.load(exported).graph.node} == {""}
        actual = peer.run_each(exported, "x", IMAGES, optimized=True)
        assert peer.sqnr(actual, peer.run_each(model, "x", IMAGES)) > 28


def test_a_silu_is_one_choice(cli):
    report = cli.json("sensitivity", silu_model(cli), "--data", "x.npy")
    assert {node["id"]: node["with"] for node in report["nodes"]} == {
        "a": [],
        "gate": ["b"],
        "y": [],
    }


def test_weights_that_are_inputs_too_are_quantized_like_any_others(cli):
    norm = {name: RANDOM.uniform(0.5, 1, CHANNELS).astype(np.float32) for name in "gbms"}
    nodes = [
        conv("x", "v", "a"),
        helper.make_node("BatchNormalization", ["a", *norm], ["n"]),
        conv("n", "w", "y"),
    ]
    model = make_model(nodes, *PORTS, WEIGHTS | norm)
    model.graph.input.extend(tensor_info(name, a.shape) for name, a in (WEIGHTS | norm).items())
    np.save(cli.folder / "x.npy", IMAGES)
    (cli.folder / "first.yaml").write_text("version: 1\nnodes:\n  a: int8\n")

    exported = cli.export(model, "--default", "int8", "--data", "x.npy")
    assert [value.name for value in onnx.load(exported).graph.input] == ["x"]
    assert exported.stat().st_size < model.ByteSize() / 2
    assert peer.optimized_ops(exported)["BatchNormalization"] == 0
    actual = peer.run_each(exported, "x", IMAGES, optimized=True)
    assert peer.sqnr(actual, peer.run_each(model, "x", IMAGES)) > 28

    exported = cli.export(model, "--config", "first.yaml", "--data", "x.npy")
    assert [value.name for value in onnx.load(exported).graph.input] == ["x", "w"]
