"""The time of one inference."""

import json
import time
from pathlib import Path
from statistics import median

import onnxruntime as ort

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.catalog import VARIANTS
from qstools.peer import open_session
from qstools.samples import Samples

WARM_UP_RUNS = 2
OUR_RUNS = ("unfused", "target", "builtin")


def time_ort(session: ort.InferenceSession, sample: Samples, runs: int) -> float:
    seconds = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        session.run(None, sample)
        seconds.append(time.perf_counter() - start)
    return 1000 * median(seconds[WARM_UP_RUNS:])


def _measure(bench: Bench, model: Path, sample: Samples, sample_file: Path) -> dict[str, float]:
    """Returns milliseconds for "ort" and for each of our runs."""
    command = bench.cli_command(
        "profile", model, "--data", sample_file, "--runs", bench.runs, "--json"
    )
    rounds = []
    for _ in range(bench.rounds):
        # The session ends with its turn, since its idle threads spin and would slow ours.
        session = open_session(model, optimize=True, threads=bench.threads)
        times = {"ort": time_ort(session, sample, bench.runs)}
        del session
        runs = json.loads(run_command(command))["runs"]
        rounds.append(times | {name: runs[name]["latency_ms"] for name in OUR_RUNS})
    return {name: median(times[name] for times in rounds) for name in rounds[0]}


def report(bench: Bench) -> None:
    print_heading(
        "Latency",
        f"Milliseconds for one sample: the median of {bench.rounds} rounds of {bench.runs} runs. "
        "ONNX Runtime (ORT), with all its optimizations, and Quantscope take turns in each round.",
        "Model",
        "ORT",
        "Ours, unfused",
        "Ours, as ORT fuses",
        "Ours, fully fused",
        "Fully fused / ORT",
    )
    for model in bench.models:
        sample, sample_file = bench.take_samples(model, 1)
        for variant in VARIANTS:
            label = bench.label(model, variant)
            with bench.measuring(label):
                times = _measure(bench, model.model_path(bench.zoo, variant), sample, sample_file)
                cells = (f"{times[name]:.1f}" for name in ("ort", *OUR_RUNS))
                print_row(label, *cells, f"{times['builtin'] / times['ort']:.2f}")
