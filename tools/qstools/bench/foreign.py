"""Models that others have exported, which `tools/zoo --foreign` makes."""

import json
from pathlib import Path

import numpy as np

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.peer import open_session, run_samples
from qstools.samples import Samples, load_samples

FLOAT_DB = 60
# One flipped rounding spreads through a quantized model.
QUANTIZED_DB = 18


def _agreement(bench: Bench, model: Path, data: Path, expected: Samples, *options: str) -> float:
    """The SQNR of our worst output."""
    output = bench.scratch / "outputs.npz"
    run_command(bench.cli_command("run", model, "--data", data, "-o", output, *options))
    found = load_samples(output)
    with np.errstate(divide="ignore"):
        return min(
            float(10 * np.log10(np.sum(y**2) / np.sum((found[name] - y) ** 2)))
            for name, y in expected.items()
        )


def _quantize(bench: Bench, model: Path, data: Path) -> str:
    """The SQNR that a profile gives INT8, once ONNX Runtime has run the export."""
    options: list[str | Path] = ["--default", "int8", "--calibration-data", data]
    command = bench.cli_command("profile", model, *options, "--data", data, "--runs", 1, "--json")
    profile = json.loads(run_command(command))
    exported = bench.scratch / "int8.onnx"
    run_command(bench.cli_command("export", model, *options, "-o", exported))
    run_samples(open_session(exported, optimize=True), load_samples(data))
    return f"{profile['runs']['builtin']['sqnr_db']:.1f}"


def _report_model(bench: Bench, model: Path) -> None:
    name, form, _ = model.name.split(".")
    inspection = json.loads(run_command(bench.cli_command("inspect", model, "--json")))
    cells = [model.stem, str(len(inspection["nodes"]))]
    data = model.with_name(f"{name}.npz")
    if not data.exists():
        print_row(*cells, "", "", "", "")
        return

    expected = run_samples(open_session(model, optimize=False, exact=True), load_samples(data))
    decibels = [_agreement(bench, model, data, expected, *o) for o in ([], ["--no-fuse"])]
    met = min(decibels) >= (FLOAT_DB if form == "fp32" else QUANTIZED_DB)
    print_row(
        *cells,
        *(f"{figure:.1f}" for figure in decibels),
        bench.verdict(model.stem, met=met),
        _quantize(bench, model, data) if form == "fp32" else "",
    )


def report(bench: Bench) -> None:
    print_heading(
        "Models that others exported",
        f"Agreement with unoptimized ONNX Runtime on one sample. Limits: {FLOAT_DB} dB for float "
        f"models, {QUANTIZED_DB} dB for quantized ones. One without a sample is only inspected.",
        "Model",
        "Nodes",
        "Fused, dB",
        "Unfused, dB",
        "Within the limit",
        "Our INT8 against float, dB",
    )
    models = sorted((bench.zoo / "foreign").glob("*.onnx"))
    if not models:
        bench.problems.append("there are no foreign models: run tools/zoo --foreign")
    for model in models:
        with bench.measuring(model.stem):
            _report_model(bench, model)
