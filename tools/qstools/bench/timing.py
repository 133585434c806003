"""Whether our times for each step can be trusted: against an untimed run, and against ORT's own."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime as ort

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.catalog import VARIANTS, ZooModel
from qstools.peer import session_options
from qstools.samples import Samples

MODELS = ("resnet50", "distilbert")
SUM_LIMIT = 0.03
RANK_LIMIT = 0.9


def _ranks(numbers: Sequence[float]) -> np.ndarray:
    """Equal numbers share the mean of their ranks."""
    _, group, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[group])


def _profile_in_ort(bench: Bench, model: Path, sample: Samples) -> str:
    options = session_options(optimize=True, threads=bench.threads)
    options.enable_profiling = True
    options.profile_file_prefix = str(bench.scratch / "ort")
    session = ort.InferenceSession(str(model), options)
    for _ in range(bench.runs + 1):
        session.run(None, sample)
    return str(session.end_profiling())


def _report_model(bench: Bench, model: ZooModel, variant: str) -> None:
    label, path = bench.label(model, variant), model.model_path(bench.zoo, variant)
    sample, sample_file = bench.take_samples(model, 1)
    with bench.measuring(label):
        options = ("--data", sample_file, "--runs", bench.runs, "--json")
        theirs = _profile_in_ort(bench, path, sample)
        command = bench.cli_command("profile", path, *options, "--ort-profile", theirs)
        report = json.loads(run_command(command))
        run, imported = report["runs"]["target"], report["ort_profile"]
        gap = sum(step["latency_ms"] for step in run["steps"]) / run["untimed_ms"] - 1
        nodes = [node for node in report["nodes"] if node["ort_latency_ms"] is not None]
        ranks = [_ranks([n[key] for n in nodes]) for key in ("latency_ms", "ort_latency_ms")]
        correlation = float(np.corrcoef(np.stack(ranks))[0, 1])
        unmatched = sum(node["latency_ms"] for node in imported["unmatched"])
        print_row(
            label,
            f"{gap:+.1%}",
            str(len(nodes)),
            f"{1 - unmatched / imported['latency_ms']:.0%}",
            f"{correlation:.2f}",
            bench.verdict(label, met=abs(gap) <= SUM_LIMIT and correlation >= RANK_LIMIT),
        )


def report(bench: Bench) -> None:
    print_heading(
        "Times of steps",
        "For the target ort-x64: the sum of our steps against a run without step timers, and "
        "Spearman's correlation of our time for each node with ONNX Runtime's own profile. "
        f"Limits: {SUM_LIMIT:.0%} and {RANK_LIMIT}.",
        "Model",
        "Sum of steps",
        "Nodes matched",
        "Their share of ORT's time",
        "Rank correlation",
        "Within the limits",
    )
    for model in bench.models:
        for variant in VARIANTS if model.name in MODELS else ():
            _report_model(bench, model, variant)
