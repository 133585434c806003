"""The engine has the last word on what `tune` returns, whatever its prices promised."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper

from harness import BUILD_DIR, make_model, tensor_info

BIASED = BUILD_DIR / "tests/engines/libbiased-runtime.so"
(REAL,) = Path(ort.__file__).parent.glob("capi/libonnxruntime.so.*")
WIDTH = 2048


@pytest.fixture
def tune(cli):
    """One row against 16 MB of weights, so that integers pay in any fair runtime."""
    random = np.random.default_rng(1)
    weights = {"w": random.normal(size=(WIDTH, WIDTH)).astype(np.float32)}
    ports = [tensor_info("x", [1, WIDTH])], [tensor_info("y", [1, WIDTH])]
    model = cli.save(make_model([helper.make_node("MatMul", ["x", "w"], ["y"])], *ports, weights))
    np.save(cli.folder / "x.npy", random.normal(size=(6, WIDTH)).astype(np.float32))

    def run(*options, action=None, status=0):
        if action:
            options += ("--engine", "ort", "--engine-library", BIASED)
        env = {"BIASED_LIBRARY": str(REAL), "BIASED_ACTION": action or ""}
        arguments = ("--data", "x.npy", "-o", "out.yaml", "--min-sqnr", 20, *options)
        return cli.json("tune", model, *arguments, env=env, status=status)

    return run


def stays_in_float(cli, report):
    exported = onnx.load(cli.export(cli.folder / "model.onnx", "--config", "out.yaml"))
    return report["best"]["index"] == 0 and [n.op_type for n in exported.graph.node] == ["MatMul"]


@pytest.mark.parametrize("engine", ["ort", "openvino", "builtin"])
def test_the_start_and_the_best_are_measured(tune, engine):
    report = tune("--engine", engine)
    assert (report["engine"] or {"name": "builtin"})["name"] == engine
    assert report["candidates"][0]["measured"]
    assert report["best"]["measured"]
    assert report["best"]["latency_ms"] <= report["candidates"][0]["latency_ms"]


def test_without_a_grudge_integers_win(cli, tune):
    assert not stays_in_float(cli, tune(action="none"))


def test_a_slower_model_is_never_returned(cli, tune):
    report = tune(action="delay")
    start, rival = report["candidates"][:2]
    assert rival["measured"]
    assert rival["latency_ms"] > start["latency_ms"]
    assert stays_in_float(cli, report)
    assert "stays as it is" in report["note"]


def test_the_budget_is_judged_in_the_engine(cli, tune):
    report = tune(action="ruin")
    assert report["candidates"][1]["held_out"]["sqnr_db"] < 0
    assert stays_in_float(cli, report)


def test_a_refused_candidate_is_left_out(cli, tune):
    report = tune(action="refuse")
    assert "No integers here." in report["candidates"][1]["refusal"]
    assert "No integers here." in report["note"]
    assert stays_in_float(cli, report)


def test_a_crash_keeps_the_best_so_far(cli, tune):
    report = tune(action="crash", status=2)
    assert "Segmentation fault" in report["note"]
    assert stays_in_float(cli, report)
