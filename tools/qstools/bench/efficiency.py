"""How much of a core our products use, and how much memory a run takes."""

import json
import sys
from pathlib import Path
from typing import Any

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.catalog import VARIANTS, ZooModel

PEAK_MODELS = ("resnet50", "distilbert")
PEAK_VARIANTS = {"fp32": "float", "qdq-u8": "integer"}

# A child starts with its parent's peak, so ours gets a parent that is small. Both print KiB.
MEASURE_COMMAND = """
import os, sys
quiet = [(os.POSIX_SPAWN_DUP2, 2, 1)]
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""
MEASURE_ORT = """
import re, sys, numpy, onnxruntime
def read(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
sample = dict(numpy.load(sys.argv[2]))
before = read("VmRSS")
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(sys.argv[3])
onnxruntime.InferenceSession(sys.argv[1], options).run(None, sample)
print(read("VmHWM") - before)
"""


def _describe_steps(steps: list[Any], peak: float) -> str:
    if not steps:
        return ""
    rate = 1000 * sum(step["macs"] for step in steps) / sum(step["latency_ms"] for step in steps)
    return f"{rate / 1e9:.0f} ({rate / peak:.0%})"


def _report_peak(bench: Bench, model: ZooModel, variant: str, work: str) -> None:
    _, sample_file = bench.take_samples(model, 1)
    options = ("--target", "builtin", "--data", sample_file, "--runs", bench.runs, "--json")
    command = bench.cli_command("profile", model.model_path(bench.zoo, variant), *options)
    profile = json.loads(run_command(command))
    peak = profile["peak_macs"][work] * bench.threads
    steps = [s for s in profile["runs"]["builtin"]["steps"] if s["macs"] and s["work"] == work]
    convolutions = [step for step in steps if "Conv" in step["op"]]
    print_row(
        bench.label(model, variant),
        f"{peak / 1e9:.0f}",
        _describe_steps([step for step in steps if "Conv" not in step["op"]], peak),
        _describe_steps([s for s in convolutions if "winograd" not in s["kernel"]], peak),
        _describe_steps([s for s in convolutions if "winograd" in s["kernel"]], peak),
    )


def _report_memory(bench: Bench, label: str, model: Path, sample_file: Path) -> None:
    run = bench.cli_command("run", model, "--data", sample_file, "-o", bench.scratch / "out.npz")
    ours = int(run_command([sys.executable, "-S", "-c", MEASURE_COMMAND, *run]))
    theirs = int(
        run_command([sys.executable, "-c", MEASURE_ORT, model, sample_file, bench.threads])
    )
    print_row(
        label,
        f"{ours / 1024:.0f}",
        f"{theirs / 1024:.0f}",
        bench.verdict(label, met=ours <= theirs),
    )


def report(bench: Bench) -> None:
    print_heading(
        "Share of the peak",
        "Billions of multiply-adds per second with the builtin target, and their share of what the "
        "set's plain tile does in the first cache. Winograd's are those of a direct convolution.",
        "Model",
        "Peak",
        "Matrix products",
        "Direct convolutions",
        "Winograd",
    )
    for model in bench.models:
        for variant, work in PEAK_VARIANTS.items() if model.name in PEAK_MODELS else ():
            with bench.measuring(bench.label(model, variant)):
                _report_peak(bench, model, variant, work)

    print_heading(
        "Memory",
        "Peak resident MiB for one sample: our whole process, against what loading and running the "
        "model adds to a Python process that has imported ONNX Runtime.",
        "Model",
        "Ours",
        "ORT",
        "No more than ORT's",
    )
    for model in bench.models:
        _, sample_file = bench.take_samples(model, 1)
        for variant in VARIANTS:
            label = bench.label(model, variant)
            with bench.measuring(label):
                _report_memory(bench, label, model.model_path(bench.zoo, variant), sample_file)
