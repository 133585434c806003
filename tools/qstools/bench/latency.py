"""The time of one inference with the builtin target, against ONNX Runtime's."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import onnxruntime as ort

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.catalog import VARIANTS, ZooModel
from qstools.peer import open_session
from qstools.samples import Samples, each_sample

WARM_UP_RUNS = 2
# A turn of a slow model has fewer runs than were asked for, but no fewer than this.
TURN_MS = 1500
MIN_RUNS = 5
# A fast model has more, since a new process needs a moment to spread its threads over the cores.
SHORTEST_TURN_MS = 400
# ONNX Runtime's idle threads spin for a moment, and would slow whatever runs next.
SETTLING_SECONDS = 0.1


@dataclass(frozen=True)
class Comparison:
    variant: str
    exact: bool
    """Whether ONNX Runtime is kept from saturating."""
    mean_limit: float
    worst_limit: float

    @property
    def title(self) -> str:
        return self.variant + (", exact mode" if self.exact else "")


COMPARISONS = (
    Comparison("fp32", exact=False, mean_limit=1.0, worst_limit=1.15),
    Comparison("qdq-u8", exact=False, mean_limit=1.1, worst_limit=1.25),
    Comparison("qdq-u8", exact=True, mean_limit=0.85, worst_limit=1.0),
    Comparison("qdq-s8", exact=False, mean_limit=0.67, worst_limit=0.9),
)


@dataclass(frozen=True)
class Result:
    ours_ms: float
    ort_ms: float
    ratio: float
    """The median of each round's own ratio, which a drifting machine changes less."""


def _time_once(session: ort.InferenceSession, sample: Samples) -> float:
    start = time.perf_counter()
    session.run(None, sample)
    return 1000 * (time.perf_counter() - start)


def time_ort(session: ort.InferenceSession, sample: Samples, runs: int) -> float:
    return median([_time_once(session, sample) for _ in range(WARM_UP_RUNS + runs)][WARM_UP_RUNS:])


def time_ours(bench: Bench, model: Path, sample_file: Path, threads: int) -> float:
    options = ("--data", sample_file, "-o", bench.scratch / "outputs.npz", "--threads", threads)
    return float(
        json.loads(run_command([bench.cli, "run", model, *options, "--json"]))["median_ms"]
    )


def _measure(bench: Bench, model: ZooModel, variant: str, threads: int) -> dict[Comparison, Result]:
    path = model.model_path(bench.zoo, variant)
    sessions = {
        comparison: open_session(path, optimize=True, threads=threads, exact=comparison.exact)
        for comparison in COMPARISONS
        if comparison.variant == variant
    }
    first, _ = bench.take_samples(model, 1)
    slowest = max(time_ort(session, first, 1) for session in sessions.values())
    runs = min(bench.runs, max(MIN_RUNS, int(TURN_MS / slowest)))
    runs = max(runs, int(SHORTEST_TURN_MS / slowest))
    samples, sample_file = bench.take_samples(model, runs)

    ours: list[float] = []
    theirs = defaultdict(list)
    for _ in range(bench.rounds):
        for comparison, session in sessions.items():
            theirs[comparison].append(median(_time_once(session, s) for s in each_sample(samples)))
            time.sleep(SETTLING_SECONDS if threads > 1 else 0)
        ours.append(time_ours(bench, path, sample_file, threads))
    return {
        comparison: Result(
            median(ours), median(times), median(a / b for a, b in zip(ours, times, strict=True))
        )
        for comparison, times in theirs.items()
    }


def _name_threads(threads: int) -> str:
    return "one thread" if threads == 1 else f"{threads} threads"


def _report_models(bench: Bench, threads: int) -> dict[Comparison, dict[str, float]]:
    """Returns each model's ratio."""
    print_heading(
        f"Latency on {_name_threads(threads)}",
        "Milliseconds for one sample: ours with the builtin target / ONNX Runtime's with all its "
        f"optimizations, and the ratio. They take turns, in {bench.rounds} rounds of about "
        f"{bench.runs} runs. Our integers are exact in every column.",
        "Model",
        *(comparison.title for comparison in COMPARISONS),
    )
    ratios: dict[Comparison, dict[str, float]] = defaultdict(dict)
    for model in bench.models:
        with bench.measuring(model.name):
            results: dict[Comparison, Result] = {}
            for variant in VARIANTS:
                results |= _measure(bench, model, variant, threads)
            cells = []
            for comparison in COMPARISONS:
                result = results[comparison]
                ratios[comparison][model.name] = result.ratio
                cells.append(f"{result.ours_ms:.1f} / {result.ort_ms:.1f} = {result.ratio:.2f}")
            note = " (random weights)" if bench.has_random_weights(model) else ""
            print_row(model.name + note, *cells)
    return ratios


def report(bench: Bench) -> None:
    ratios = {threads: _report_models(bench, threads) for threads in sorted({bench.threads, 2})}
    print_heading(
        "Latency in all",
        "Our time / ONNX Runtime's, over the models above, with the limits in brackets.",
        "Files",
        "Threads",
        "Geometric mean",
        "Worst model",
        "Within the limits",
    )
    for comparison in COMPARISONS:
        for threads, table in ratios.items():
            if by_model := table[comparison]:
                mean = geometric_mean(by_model.values())
                worst, name = max((ratio, name) for name, ratio in by_model.items())
                met = mean <= comparison.mean_limit and worst <= comparison.worst_limit
                print_row(
                    comparison.title,
                    str(threads),
                    f"{mean:.2f} ({comparison.mean_limit})",
                    f"{worst:.2f}, {name} ({comparison.worst_limit})",
                    bench.verdict(f"{comparison.title} on {_name_threads(threads)}", met=met),
                )
