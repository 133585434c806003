"""A profile's trace and CSV, its figures for each step, and ONNX Runtime's profile beside it."""

import csv
import itertools
import json

import numpy as np
import onnxruntime as ort
import pytest

from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES, load_arrays
from qdq import Builder

QUICK = ("--runs", 3, "--samples", 1)
HOSTILE = '=SUM(1,"2")\n\x1f\\'


def test_a_step_counts_its_multiply_adds_and_bytes(cli):
    b = Builder(shape=(3, 8))
    report = cli.json("profile", cli.save(b.model(b.op("MatMul", "x", b.floats(8, 5)))), *QUICK)
    (step,) = report["runs"]["target"]["steps"]
    assert step["macs"] == 3 * 8 * 5
    assert step["bytes"] == 4 * (3 * 8 + 8 * 5 + 3 * 5)
    per_second = step["macs"] / step["latency_ms"] * 1e3
    assert step["peak_share"] == pytest.approx(per_second / report["peak_macs"]["float"])
    assert "repaired" not in report
    assert report["repair_saving_ms"] == 0


def test_the_trace_has_every_step_in_a_row(cli):
    report = cli.json("profile", EXAMPLE_QDQ, *QUICK, "--trace", "trace.json")
    assert "repaired" in report
    events = json.loads((cli.folder / "trace.json").read_text())["traceEvents"]
    tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    assert list(tracks) == ["unfused", "target", "builtin", "engine"]
    for name in tracks:
        run = report["runs"][name]
        slices = [e for e in events if e["ph"] == "X" and e["tid"] == tracks[name]]
        assert [(e["name"], e["args"]["nodes"]) for e in slices] == [
            (step["op"], step["nodes"]) for step in run["steps"]
        ]
        expected = [step["latency_ms"] * 1e3 for step in run["steps"]]
        np.testing.assert_allclose([e["dur"] for e in slices], expected, atol=1e-3)
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(slices))


def test_the_csv_has_the_numbers_of_the_report(cli):
    options = ("--reference", EXAMPLE_FLOAT, "--csv", "nodes.csv")
    report = cli.json("profile", EXAMPLE_QDQ, *QUICK, *options)
    with (cli.folder / "nodes.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for row, node in zip(rows, report["nodes"], strict=True):
        for key, cell in row.items():
            if node[key] is None:
                assert cell in ("", "inf")
            elif isinstance(node[key], str):
                assert cell == node[key]
            else:
                assert float(cell) == pytest.approx(node[key])


def test_names_stay_text(cli):
    b = Builder()
    model = cli.save(b.model(b.op("Neg", "x", name=HOSTILE)))
    cli("profile", model, *QUICK, "--csv", "nodes.csv", "--trace", "trace.json")
    events = json.loads((cli.folder / "trace.json").read_text())["traceEvents"]
    assert events[-1]["args"]["nodes"] == [HOSTILE]
    with (cli.folder / "nodes.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["id"].startswith('\'=SUM(1,"2")')
    assert row["op"] == "Neg"


def peer_profile(folder, model):
    options = ort.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(folder / "ort")
    session = ort.InferenceSession(str(model), options)
    for _ in range(3):
        session.run(None, {"image": load_arrays(EXAMPLE_SAMPLES)["image"][:1]})
    return session.end_profiling()


@pytest.mark.parametrize("model", [EXAMPLE_QDQ, EXAMPLE_FLOAT], ids=["quantized", "float"])
def test_every_layer_gets_its_time_from_the_peer(cli, model):
    report = cli.json("profile", model, *QUICK, "--ort-profile", peer_profile(cli.folder, model))
    layers = [node for node in report["nodes"] if node["op"] in ("Conv", "MatMul", "Gemm")]
    assert [node["id"] for node in layers if node["ort_latency_ms"] is None] == []

    imported = report["ort_profile"]
    assert imported["runs"] == 3
    assert imported["unmatched"] == []
    placed = sum(node["ort_latency_ms"] or 0 for node in report["nodes"])
    assert placed == pytest.approx(imported["latency_ms"])


def event(name, op, microseconds):
    return {"name": f"{name}_kernel_time", "dur": microseconds, "args": {"op_name": op}}


def hand_made(cli, text):
    b = Builder()
    model = b.model(b.op("Transpose", b.op("Neg", b.op("Abs", "x", name="a"), name="n"), name="t"))
    model.graph.node[0].name, model.graph.node[2].name = 'a"}', "Transpose"
    (cli.folder / "ort.json").write_text(text)
    return ("profile", cli.save(model), *QUICK, "--ort-profile", "ort.json")


def test_a_time_is_the_median_after_the_first_run(cli):
    events = []
    for microseconds in (9000, 100, 700, 200):
        events += [event('a"}_token_4', "Abs", microseconds), event("Neg_1", "Neg", 30)]
        events += [event("Neg_1", "Neg", 20), event("Neg_token_9", "Gemm", 5)]
        events.append({"name": "model_run"})
    cut_short = json.dumps(events)[:-10]
    report = cli.json(*hand_made(cli, cut_short))
    times = {node["id"]: node["ort_latency_ms"] for node in report["nodes"]}
    assert times == {"a": pytest.approx(0.2), "n": pytest.approx(0.05), "t": None}
    assert [n["name"] for n in report["ort_profile"]["unmatched"]] == ["Neg_token_9"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no times"),
        ('[{"name": 1, "dur": [], "args": null}]', "holds no times"),
        ('[{"name": "a_kernel_time", "dur": "1", "args": []}]', "holds no times"),
        ('{"schema": 1}', "is not a profile"),
        ("<html>", "is not a profile"),
        ('[{"name" 1}]', "is not a profile"),
        ('[{"a": ' + "[" * 100000, "more than 32 levels"),
        (json.dumps([event("other", "Abs", 1)]), "another model"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_profile_of_the_model_is_named(cli, text, cause):
    message = cli.error(*hand_made(cli, text))
    assert "ort.json" in message
    assert cause in message
