"""What our repairs and saturation cures do to a model in ONNX Runtime."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np

from qstools.bench.accuracy import sqnr_db
from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.bench.latency import time_ort
from qstools.catalog import ZooModel
from qstools.peer import open_session, run_samples
from qstools.samples import Samples

N_SAMPLES = 4
FORECAST_MARGIN = 0.1


def _export(bench: Bench, model: Path, name: str, *options: str) -> Path:
    path = bench.scratch / f"{name}.onnx"
    run_command(bench.cli_command("export", model, "-o", path, *options))
    return path


def time_in_turns(bench: Bench, models: Sequence[Path], sample: Samples) -> list[float]:
    sessions = [open_session(model, optimize=True, threads=bench.threads) for model in models]
    rounds = [[time_ort(s, sample, bench.runs) for s in sessions] for _ in range(bench.rounds)]
    return [median(times) for times in zip(*rounds, strict=True)]


def _report_repair(bench: Bench, model: ZooModel) -> None:
    label, source = bench.label(model, "qdq-s8"), model.model_path(bench.zoo, "qdq-s8")
    with bench.measuring(label):
        repaired = _export(bench, source, "repaired", "--repair")
        samples, _ = bench.take_samples(model, N_SAMPLES)
        old, new = (
            run_samples(open_session(p, optimize=False), samples) for p in (source, repaired)
        )
        sample, sample_file = bench.take_samples(model, 1)
        before, after = time_in_turns(bench, (source, repaired), sample)
        command = ("profile", source, "--data", sample_file, "--runs", bench.rounds * bench.runs)
        profile = json.loads(run_command(bench.cli_command(*command, "--json")))
        saved = 1 - after / before
        foretold = profile["repair_saving_ms"] / profile["runs"]["target"]["latency_ms"]
        print_row(
            label,
            bench.verdict(label, met=all(np.array_equal(old[name], new[name]) for name in old)),
            f"{before:.1f}",
            f"{after:.1f}",
            f"{before / after:.2f}",
            f"{saved:.0%}",
            f"{foretold:.0%}",
            bench.verdict(label, met=abs(saved - foretold) <= FORECAST_MARGIN),
        )


def _report_cures(bench: Bench, model: ZooModel) -> None:
    label, source = bench.label(model, "qdq-u8"), model.model_path(bench.zoo, "qdq-u8")
    with bench.measuring(label):
        paths = [
            source,
            *(_export(bench, source, c, "--saturation", c) for c in ("uint8", "rescale")),
        ]
        times = time_in_turns(bench, paths, bench.take_samples(model, 1)[0])
        samples, _ = bench.take_samples(model, N_SAMPLES)
        cells = []
        for path, milliseconds in zip(paths, times, strict=True):
            exact = run_samples(open_session(path, optimize=True, exact=True), samples)
            usual = run_samples(open_session(path, optimize=True), samples)
            cells += [f"{milliseconds:.1f}", f"{sqnr_db(exact, usual):.1f}"]
        print_row(label, *cells)


def report(bench: Bench) -> None:
    print_heading(
        "Repairs",
        "Milliseconds in ONNX Runtime (ORT) before and after `export --repair`, and the saving "
        "that our profile foretold. Outputs are compared in unoptimized ORT.",
        "Model",
        "Same bits",
        "Before",
        "After",
        "Speed-up",
        "Saved",
        "Foretold",
        f"Within {100 * FORECAST_MARGIN:.0f} points",
    )
    for model in bench.models:
        _report_repair(bench, model)

    print_heading(
        "Saturation",
        "Milliseconds in ORT, as quantized and after each `export --saturation`, and the SQNR in "
        "dB of its usual kernels against its exact mode: inf means that nothing saturates.",
        "Model",
        *(f"{form}, {unit}" for form in ("As is", "uint8", "rescale") for unit in ("ms", "dB")),
    )
    for model in bench.models:
        _report_cures(bench, model)
