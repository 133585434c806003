"""Seeded crops of photographs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from qstools.samples import Array

SIDE = 224
BACKGROUNDS = Path("/usr/share/backgrounds/mate/nature")
# The photographs that scikit-image ships in its package, and so need no download.
SCIKIT_PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")


def _load_photos() -> list[Image.Image]:
    paths = sorted(BACKGROUNDS.glob("*.jpg"))
    if not paths:
        raise FileNotFoundError(f"{BACKGROUNDS} has no photographs: install mate-backgrounds")
    paths += [Path(skimage.data.data_dir) / name for name in SCIKIT_PHOTOS]
    photos = [Image.open(path).convert("RGB") for path in paths]
    for photo in photos:
        photo.thumbnail((1024, 1024))
    return photos


def photo_crops(count: int, mean: Sequence[float], deviation: Sequence[float]) -> Array:
    """Returns `count` different crops, normalised, as float32 of shape [count, 3, 224, 224]."""
    photos = _load_photos()
    random = np.random.default_rng(0)
    crops: dict[tuple[int, int, int, int], Array] = {}
    while len(crops) < count:
        which = len(crops) % len(photos)
        photo = photos[which]
        side = int(min(photo.size) * random.uniform(0.35, 1.0))
        left, top = (int(random.integers(length - side + 1)) for length in photo.size)
        box = (left, top, left + side, top + side)
        pixels = np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box))
        normalised = (pixels / 255 - mean) / deviation
        crops[which, left, top, side] = normalised.transpose(2, 0, 1).astype(np.float32)
    return np.ascontiguousarray(np.stack(list(crops.values())))
