"""Per-node errors against ones computed here from the peer's tensors."""

import numpy as np
import onnx
import pytest

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, load_arrays, tensor_info
from qdq import Builder

IMAGES = load_arrays(EXAMPLE_SAMPLES)["image"][:8]


def profile(cli, model, feeds, *options):
    np.savez(cli.folder / "samples.npz", **feeds)
    return cli.json("profile", cli.save(model), "--data", "samples.npz", "--runs", 3, *options)


def by_id(report):
    return {node["id"]: node for node in report["nodes"]}


def tensor_of(path, name):
    model = onnx.load(path)
    model.graph.output.insert(0, tensor_info(name, None))
    return peer.run_each(model, "image", IMAGES)


@pytest.mark.parametrize("target", ["ort-x64", "builtin"])
def test_accumulated_error_is_taken_behind_a_folded_relu(cli, target):
    options = ("--reference", EXAMPLE_FLOAT, "--target", target)
    nodes = by_id(profile(cli, EXAMPLE_QDQ, {"image": IMAGES}, *options))
    for name in ("/stem/Relu_output_0", "/residual/conv2/Conv_output_0", "/tokens/Add_output_0"):
        quantized = tensor_of(EXAMPLE_QDQ, name + "_DequantizeLinear_Output")
        expected = peer.sqnr(quantized, tensor_of(EXAMPLE_FLOAT, name))
        assert nodes[name]["sqnr_db"] == pytest.approx(expected, abs=0.3)

    expected = peer.sqnr(tensor_of(EXAMPLE_QDQ, "logits"), tensor_of(EXAMPLE_FLOAT, "logits"))
    assert nodes["logits_QuantizeLinear_Input"]["sqnr_db"] == pytest.approx(expected, abs=1)


def test_a_reference_with_other_names_matches_by_structure(cli):
    reference = onnx.load(EXAMPLE_FLOAT)
    made = {name for node in reference.graph.node for name in node.output} - {"logits"}
    numbers = {name: str(n) for n, name in enumerate(sorted(made))}
    for node in reference.graph.node:
        node.name = ""
        node.input[:] = [numbers.get(name, name) for name in node.input]
        node.output[:] = [numbers.get(name, name) for name in node.output]
    del reference.graph.value_info[:]

    def errors(path):
        nodes = profile(cli, EXAMPLE_QDQ, {"image": IMAGES}, "--reference", path)["nodes"]
        return {n["id"]: n["sqnr_db"] for n in nodes if n["sqnr_db"] is not None}

    named = errors(EXAMPLE_FLOAT)
    assert len(named) > 35
    assert errors(cli.save(reference, "renamed.onnx")) == named


def test_own_error_singles_out_the_coarse_node(cli):
    def chain(scales):
        b = Builder()
        value = "x"
        for index, scale in enumerate(scales):
            value = b.op("Neg", value, name=f"node{index}")
            value = b.pair(value, np.uint8, scale) if scale else value
        return b.model(b.op("Neg", value, name="last"))

    def rounded(x, scale):
        return np.round(x / scale) * scale

    x = Builder().feeds()["x"]
    reference = cli.save(chain([None, None, None]), "float.onnx")
    nodes = by_id(profile(cli, chain([0.03, 1, 0.03]), {"x": x}, "--reference", reference))
    assert nodes["node1"]["local_sqnr_db"] == pytest.approx(
        peer.sqnr(rounded(rounded(x, 0.03), 1), x), abs=0.01
    )
    assert nodes["last"]["local_sqnr_db"] is None, "a float node adds no error of its own"
    assert nodes["last"]["sqnr_db"] == pytest.approx(nodes["node1"]["sqnr_db"], abs=0.2)


def test_a_node_inside_a_fused_step_says_where_it_was_measured(cli):
    nodes = by_id(profile(cli, EXAMPLE_FLOAT, {"image": IMAGES}, "--default", "int8"))
    conv, relu = nodes["/stem/conv/Conv_output_0"], nodes["/stem/Relu_output_0"]
    assert conv["measured_at"] == relu["measured_at"] == relu["id"]
    assert conv["sqnr_db"] == relu["sqnr_db"] > 25
    assert conv["latency_ms"] > 0


def test_node_times_are_the_steps_of_the_predicted_graph(cli):
    report = profile(cli, EXAMPLE_QDQ, {"image": IMAGES})
    steps = report["runs"]["target"]["steps"]
    assert sum(n["latency_ms"] for n in report["nodes"]) == pytest.approx(
        sum(step["latency_ms"] for step in steps), rel=1e-3
    )
    for op, count in peer.quantization_ops(cli.json("inspect", EXAMPLE_QDQ)["predicted"]).items():
        assert sum(step["op"] == op for step in steps) == count


def test_renumbered_tensors_are_not_matched_by_name(cli):
    def model(first, second):
        b = Builder()
        hidden = b.op(
            "Conv",
            b.op("Conv", "x", b.floats(4, 4, 1, 1), name=first),
            b.floats(4, 4, 1, 1),
            name=second,
        )
        return b.model(b.op("Neg", hidden, name="y"))

    reference = cli.save(model("input.4", "input.8"), "reference.onnx")
    nodes = profile(cli, model("input.1", "input.4"), Builder().feeds(), "--reference", reference)[
        "nodes"
    ]
    assert [(n["measured_at"], n["sqnr_db"]) for n in nodes] == [(n["id"], None) for n in nodes]


def test_operator_form_has_errors_for_each_node(cli):
    path = cli.export(EXAMPLE_QDQ, "--form", "operators")
    options = ({"image": IMAGES}, "--reference", EXAMPLE_FLOAT, "--target", "builtin")
    layers = [n for n in profile(cli, path, *options)["nodes"] if n["op"] == "QLinearConv"]
    assert len(layers) == 6
    assert all(n["sqnr_db"] > 20 for n in layers)


def test_findings_are_ranked_by_cost(cli):
    found = profile(cli, EXAMPLE_QDQ, {"image": IMAGES})["findings"]
    costs = [finding["cost_ms"] for finding in found if finding["severity"] == "warning"]
    assert len(costs) > 10
    assert costs == sorted(costs, reverse=True)
