"""Sample sets: one array per tensor name, with samples joined along the first axis."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qstools.files import atomic_path

Array = NDArray[Any]
Samples = dict[str, Array]


def load_samples(path: Path, limit: int | None = None) -> Samples:
    with np.load(path) as archive:
        return {name: archive[name][:limit].copy() for name in archive.files}


def save_samples(path: Path, samples: Samples, *, compressed: bool = False) -> None:
    save = np.savez_compressed if compressed else np.savez
    with atomic_path(path) as scratch:
        save(scratch, allow_pickle=False, **samples)


def count_samples(samples: Samples) -> int:
    return len(next(iter(samples.values())))


def each_sample(samples: Samples) -> Iterator[Samples]:
    """Yields the samples one by one, each as a batch of one."""
    for index in range(count_samples(samples)):
        yield {name: array[index : index + 1] for name, array in samples.items()}
