"""How close our outputs are to those of the float model in ONNX Runtime."""

import math
from pathlib import Path

import numpy as np
import onnx

from qstools.bench.harness import Bench, CommandError, print_heading, print_row, run_command
from qstools.catalog import FLOAT_VARIANT, VARIANTS, ZooModel
from qstools.peer import open_session, run_samples
from qstools.samples import Samples, count_samples, load_samples

FLOAT_LIMIT_DB = 70.0
QUANTIZED_MARGIN_DB = 1.0
# Counting from 0: the one that ends a transformer's first block, or starts its second.
INNER_NORM = 2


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


def _cut_after_first_block(source: Path, target: Path) -> bool:
    """Returns whether the model is a transformer."""
    model = onnx.load(source)
    norms = [node for node in model.graph.node if node.op_type == "LayerNormalization"]
    if len(norms) <= INNER_NORM:
        return False
    last = norms[INNER_NORM].output[0]
    del model.graph.output[:]
    model.graph.output.append(
        onnx.helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, None)
    )
    inputs = [value.name for value in model.graph.input]
    onnx.save(onnx.utils.Extractor(model).extract_model(inputs, [last]), target)
    return True


def _report_files(bench: Bench, model: ZooModel, paths: dict[str, Path], part: str) -> None:
    samples, samples_file = bench.take_samples(model, bench.samples)

    def run_ort(variant: str) -> Samples:
        return run_samples(
            open_session(paths[variant], optimize=False, threads=bench.threads), samples
        )

    reference = run_ort(FLOAT_VARIANT)
    # Random weights can show that two runtimes agree, but nothing about quantization.
    for variant in (FLOAT_VARIANT,) if bench.has_random_weights(model) else VARIANTS:
        label, path = bench.label(model, variant) + part, paths[variant]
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


def _report_model(bench: Bench, model: ZooModel) -> None:
    paths = {variant: model.model_path(bench.zoo, variant) for variant in VARIANTS}
    _report_files(bench, model, paths, "")
    cuts = {variant: bench.scratch / f"cut.{variant}.onnx" for variant in VARIANTS}
    if all(_cut_after_first_block(paths[variant], cuts[variant]) for variant in VARIANTS):
        _report_files(bench, model, cuts, ", first block")


def report(bench: Bench) -> None:
    print_heading(
        "Accuracy",
        "SQNR of the output in dB, against the float model in ONNX Runtime (ORT). ORT runs "
        f"unoptimized throughout. Limits: above {FLOAT_LIMIT_DB:.0f} dB for a float model, and "
        f"at most {QUANTIZED_MARGIN_DB:.0f} dB below ORT for a quantized one. "
        "That says little where quantization leaves no signal, so transformers are also cut "
        "after their first block, and the last column compares our fully fused output with ORT's "
        "for the same file.",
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
