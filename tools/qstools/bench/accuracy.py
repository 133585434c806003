"""How close our outputs are to those of the float model in ONNX Runtime."""

import math
from pathlib import Path

import numpy as np

from qstools.bench.harness import Bench, CommandError, print_heading, print_row, run_command
from qstools.catalog import FLOAT_VARIANT, VARIANTS, ZooModel
from qstools.peer import open_session, run_samples
from qstools.samples import Samples, count_samples, load_samples

FLOAT_LIMIT_DB = 70.0
QUANTIZED_MARGIN_DB = 1.0


def sqnr_db(reference: Samples, actual: Samples) -> float:
    """The signal-to-noise ratio over all outputs together."""
    signal = noise = 0.0
    for name, expected in reference.items():
        if name not in actual or actual[name].shape != expected.shape:
            raise CommandError(f"expected an output {name} of shape {expected.shape}")
        exact = expected.astype(np.float64)
        signal += float(np.sum(exact**2))
        noise += float(np.sum((actual[name] - exact) ** 2))
    return math.inf if noise == 0 else 10 * (math.log10(signal) - math.log10(noise))


def _run_ours(bench: Bench, model: Path, samples_file: Path, *options: str) -> Samples:
    output = bench.scratch / "outputs.npz"
    output.unlink(missing_ok=True)
    run_command(bench.cli_command("run", model, "--data", samples_file, "-o", output, *options))
    return load_samples(output)


def _report_model(bench: Bench, model: ZooModel) -> None:
    samples, samples_file = bench.take_samples(model, bench.samples)

    def run_ort(variant: str) -> Samples:
        path = model.model_path(bench.zoo, variant)
        return run_samples(open_session(path, optimize=False, threads=bench.threads), samples)

    reference = run_ort(FLOAT_VARIANT)
    # Random weights can show that two runtimes agree, but nothing about quantization.
    for variant in (FLOAT_VARIANT,) if bench.has_random_weights(model) else VARIANTS:
        label = bench.label(model, variant)
        path = model.model_path(bench.zoo, variant)
        with bench.measuring(label):
            unfused = _run_ours(bench, path, samples_file, "--no-fuse")
            fused = _run_ours(bench, path, samples_file)
            ours = [sqnr_db(reference, outputs) for outputs in (unfused, fused)]
            if variant == FLOAT_VARIANT:
                peer, peer_cell, limit = reference, "reference", FLOAT_LIMIT_DB
            else:
                peer = run_ort(variant)
                peer_db = sqnr_db(reference, peer)
                peer_cell, limit = f"{peer_db:.1f}", peer_db - QUANTIZED_MARGIN_DB
            print_row(
                label,
                str(count_samples(samples)),
                peer_cell,
                *(f"{value:.1f}" for value in ours),
                bench.verdict(label, met=all(value > limit for value in ours)),
                f"{sqnr_db(peer, fused):.1f}",
            )


def report(bench: Bench) -> None:
    print_heading(
        "Accuracy",
        "SQNR of the output in dB, against the float model in ONNX Runtime (ORT). ORT runs "
        f"unoptimized throughout. Limits: above {FLOAT_LIMIT_DB:.0f} dB for a float model, and "
        f"at most {QUANTIZED_MARGIN_DB:.0f} dB below ORT for a quantized one. "
        "That says little where quantization leaves no signal, so the last column compares our "
        "fully fused output with ORT's for the same file.",
        "Model",
        "Samples",
        "ORT",
        "Ours, unfused",
        "Ours, fully fused",
        "Within the limit",
        "Ours against ORT",
    )
    for model in bench.models:
        _report_model(bench, model)
