"""ONNX Runtime, as the quantizer of our models and the peer that results are compared with."""

import logging
from pathlib import Path

import numpy as np
import onnxruntime as ort
from onnxruntime import quantization

from qstools.files import atomic_path
from qstools.samples import Samples, each_sample


def session_options(*, optimize: bool, threads: int) -> ort.SessionOptions:
    levels = ort.GraphOptimizationLevel
    options = ort.SessionOptions()
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimize else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return options


def open_session(
    model: Path, *, optimize: bool, threads: int = 1, exact: bool = False
) -> ort.InferenceSession:
    """With `exact`, weights become uint8, whose kernels do not saturate."""
    options = session_options(optimize=optimize, threads=threads)
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    return ort.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def run_samples(session: ort.InferenceSession, samples: Samples) -> Samples:
    """Runs one sample at a time and joins each output along the first axis."""
    results = [session.run(None, sample) for sample in each_sample(samples)]
    return {
        output.name: np.concatenate([result[index] for result in results])
        for index, output in enumerate(session.get_outputs())
    }


class SampleReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: Samples) -> None:
        self._samples = each_sample(samples)

    def get_next(self) -> Samples | None:
        return next(self._samples, None)


def quantize(source: Path, target: Path, calibration: Samples, **options: object) -> None:
    """Runs the static quantizer, whose defaults are QDQ, int8 throughout and min-max ranges."""
    # It gives advice through the root logger for every tensor that it leaves alone.
    logging.getLogger().setLevel(logging.ERROR)
    with atomic_path(target) as scratch:
        quantization.quantize_static(source, scratch, SampleReader(calibration), **options)
