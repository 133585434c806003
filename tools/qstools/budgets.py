"""The budgets of accuracy that the zoo's models are tuned to."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from qstools.samples import Array

SQNR_TOLERANCE_DB = 1.0
Z_95 = 1.96


class Metric(Enum):
    AGREEMENT = "--min-agreement"
    SQNR = "--min-sqnr"


@dataclass(frozen=True)
class Budget:
    metric: Metric
    value: float

    def format(self, value: float) -> str:
        return f"{value:.1f} dB" if self.metric is Metric.SQNR else f"{value:.1f}%"

    @property
    def max_loss(self) -> float:
        return 10 ** (-self.value / 10) if self.metric is Metric.SQNR else 1 - self.value / 100

    def losses(self, expected: Array, actual: Array) -> Array:
        """A number for each sample, whose mean is to stay within `max_loss`."""
        if self.metric is Metric.AGREEMENT:
            return np.asarray(expected.argmax(-1) != actual.argmax(-1), np.float64)
        noise = np.square(actual - expected, dtype=np.float64).reshape(len(expected), -1).sum(1)
        return np.asarray(noise * len(expected) / np.square(expected, dtype=np.float64).sum())

    def score(self, expected: Array, actual: Array) -> float:
        loss = float(self.losses(expected, actual).mean())
        if self.metric is Metric.AGREEMENT:
            return 100 * (1 - loss)
        return -10 * math.log10(loss) if loss else math.inf

    def least_score(self, count: int) -> float:
        """What a model that just keeps the budget may show on so many samples."""
        if self.metric is Metric.SQNR:
            return self.value - SQNR_TOLERANCE_DB
        return self.value - Z_95 * math.sqrt(self.value * (100 - self.value) / count)


BUDGETS = {
    "resnet18": Budget(Metric.AGREEMENT, 95),
    "resnet50": Budget(Metric.AGREEMENT, 95),
    "distilbert": Budget(Metric.AGREEMENT, 99),
    "minilm": Budget(Metric.SQNR, 20),
}
