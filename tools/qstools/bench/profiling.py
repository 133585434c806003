"""What it costs to find each node's error against the float model, and to follow an edit."""

import sys

from qstools.bench.harness import Bench, Command, print_heading, print_row, run_command
from qstools.catalog import FLOAT_VARIANT, MODELS

MODEL = MODELS["resnet50"]
VARIANT = "qdq-s8"
SAMPLES = 32
LIMIT_SECONDS = 20.0
LIMIT_GIGABYTES = 1.0
LIMIT_EDIT_SECONDS = 1


def measure_cost(bench: Bench, command: Command) -> tuple[float, float]:
    """Returns the seconds and the peak resident gigabytes of a command."""
    # A direct child would inherit this process's peak, so GNU time stands in between.
    usage = bench.scratch / "usage.txt"
    run_command(["time", "--format", "%e %M", "--output", usage, *command])
    seconds, kibibytes = usage.read_text().split()
    return float(seconds), int(kibibytes) * 1024 / 1e9


def _report_edits(bench: Bench) -> None:
    print_heading(
        "Cost of an edit",
        "Seconds from setting one layer to FP32 until the findings, and the accuracy and latency "
        f"for one sample, are known: the slowest of several edits. Limit: {LIMIT_EDIT_SECONDS} s.",
        "Model",
        "Other nodes",
        "Seconds",
        "Within the limit",
    )
    _, samples_file = bench.take_samples(MODEL, 2)
    program = bench.cli.parents[2] / "tests/analysis/bench-edits"
    for variant, precision in ((FLOAT_VARIANT, "int8"), (VARIANT, "keep")):
        label = bench.label(MODEL, variant)
        with bench.measuring(label):
            command = (program, MODEL.model_path(bench.zoo, variant), samples_file, precision)
            seconds = max(map(float, run_command(command).split()))
            met = seconds < LIMIT_EDIT_SECONDS
            print_row(label, precision, f"{seconds:.2f}", bench.verdict(label, met=met))


def report(bench: Bench) -> None:
    if MODEL not in bench.models:
        print(f"The cost of profiling is measured on {MODEL.name} alone.", file=sys.stderr)
        return

    print_heading(
        "Cost of profiling",
        f"Finding the error at every node of {MODEL.name}.{VARIANT} against the float model, on "
        f"{SAMPLES} samples. Limits: {LIMIT_SECONDS:.0f} s and {LIMIT_GIGABYTES:.0f} GB.",
        "Tool",
        "Seconds",
        "Peak memory, GB",
        "Within the limits",
    )
    _, samples_file = bench.take_samples(MODEL, SAMPLES)
    quantized = MODEL.model_path(bench.zoo, VARIANT)
    reference = MODEL.model_path(bench.zoo, FLOAT_VARIANT)

    label = "`quantscope-cli profile`"
    with bench.measuring(label):
        arguments = ("profile", quantized, "--reference", reference, "--data", samples_file)
        seconds, gigabytes = measure_cost(bench, bench.cli_command(*arguments, "--json"))
        met = seconds < LIMIT_SECONDS and gigabytes < LIMIT_GIGABYTES
        print_row(label, f"{seconds:.1f}", f"{gigabytes:.2f}", bench.verdict(label, met=met))

    if bench.ort_debugger:
        label = "ORT's `qdq_loss_debug`"
        with bench.measuring(label):
            debugger = (sys.executable, "-m", "qstools.bench.ort_debugger")
            seconds, gigabytes = measure_cost(
                bench, [*debugger, quantized, reference, samples_file, bench.threads]
            )
            print_row(label, f"{seconds:.1f}", f"{gigabytes:.2f}", "")
    _report_edits(bench)
