"""ONNX Runtime's static quantizer and a search for its best settings."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from onnxruntime import quantization

from qstools.catalog import Family, ZooModel
from qstools.files import atomic_path
from qstools.samples import Samples, count_samples, each_sample

METHODS = ("MinMax", "Percentile", "Entropy")
LAYERS = ["Conv", "Gemm", "MatMul"]
# Quantizing only the layers is the advice for transformers; it unfuses a convolutional network.
SCOPES = ("all operators", "layers", "layers' inputs")
# Its histogram methods hold every tensor of so many samples at once.
SAMPLES_AT_ONCE = 2


@dataclass(frozen=True)
class Settings:
    """Always with uint8 activations and int8 weights by channel, which it runs fastest."""

    method: str
    seven_bits: bool
    scope: str

    def __str__(self) -> str:
        return f"{self.method}, {7 if self.seven_bits else 8}-bit weights, {self.scope}"


def search(model: ZooModel, score: Callable[[Settings], float]) -> None:
    """Varies one setting at a time, from the best so far. All operators come first, so that the
    kept min-max ranges serve every scope."""
    scopes = SCOPES[:1] if model.family is Family.TIMM_CLASSIFIER else SCOPES
    best = max((Settings(METHODS[0], False, scope) for scope in scopes), key=score)
    best = max(best, replace(best, seven_bits=True), key=score)
    for method in METHODS[1:]:
        score(replace(best, method=method))


class _SliceReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: Samples) -> None:
        self._count = count_samples(samples)
        self._samples = list(each_sample(samples))
        self._slice = iter(self._samples)

    def __len__(self) -> int:
        return self._count

    def set_range(self, start_index: int, end_index: int) -> None:
        self._slice = iter(self._samples[start_index:end_index])

    def get_next(self) -> Samples | None:
        return next(self._slice, None)


def quantize(source: Path, target: Path, samples: Samples, settings: Settings) -> None:
    """Keeps each method's ranges beside `target`."""
    logging.getLogger().setLevel(logging.ERROR)
    extra: dict[str, object] = {"CalibStridedMinMax": SAMPLES_AT_ONCE}
    only_layers = settings.scope != SCOPES[0]
    extra["MatMulConstBOnly"] = only_layers
    if settings.scope == SCOPES[2]:
        extra["OpTypesToExcludeOutputQuantization"] = LAYERS
    with atomic_path(target) as scratch:
        quantization.quantize_static(
            source,
            scratch,
            _SliceReader(samples),
            op_types_to_quantize=LAYERS if only_layers else None,
            per_channel=True,
            reduce_range=settings.seven_bits,
            activation_type=quantization.QuantType.QUInt8,
            calibrate_method=quantization.CalibrationMethod[settings.method],
            calibration_cache_path=target.with_name(f"ranges.{settings.method}.json"),
            extra_options=extra,
        )
