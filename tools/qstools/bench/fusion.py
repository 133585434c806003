"""What fusion gains: the three runs of a profile."""

import json

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.catalog import VARIANTS

RUNS = ("unfused", "target", "builtin")


def report(bench: Bench) -> None:
    print_heading(
        "Fusion",
        "Milliseconds on our kernels, from `profile`. Limit: fully fused is faster than unfused.",
        "Model",
        "Unfused",
        "As ort-x64 fuses",
        "Fully fused",
        "Within the limit",
    )
    for model in bench.models:
        _, sample_file = bench.take_samples(model, 1)
        for variant in VARIANTS:
            label, path = bench.label(model, variant), model.model_path(bench.zoo, variant)
            with bench.measuring(label):
                options = ("--data", sample_file, "--target", "ort-x64", "--runs", bench.runs)
                runs = json.loads(
                    run_command(bench.cli_command("profile", path, *options, "--json"))
                )
                times = [runs["runs"][name]["latency_ms"] for name in RUNS]
                met = times[-1] < times[0]
                print_row(label, *(f"{time:.1f}" for time in times), bench.verdict(label, met=met))
