"""Finds each tensor's error with ONNX Runtime's debugger, in a process that can be measured.

Arguments: QUANTIZED REFERENCE SAMPLES THREADS
"""

import json
import sys
import tempfile
from pathlib import Path

from onnxruntime.quantization import qdq_loss_debug

from qstools.peer import SampleReader, session_options
from qstools.samples import Samples, load_samples


def _collect_activations(model: str, samples: Samples, threads: int) -> object:
    with tempfile.TemporaryDirectory() as folder:
        augmented = f"{folder}/augmented.onnx"
        qdq_loss_debug.modify_model_output_intermediate_tensors(model, augmented)
        options = session_options(optimize=False, threads=threads)
        return qdq_loss_debug.collect_activations(augmented, SampleReader(samples), options)


def main() -> None:
    quantized, reference, samples_file, threads = sys.argv[1:]
    samples = load_samples(Path(samples_file))
    matching = qdq_loss_debug.create_activation_matching(
        _collect_activations(quantized, samples, int(threads)),
        _collect_activations(reference, samples, int(threads)),
    )
    json.dump(qdq_loss_debug.compute_activation_error(matching), sys.stdout, default=float)


if __name__ == "__main__":
    main()
