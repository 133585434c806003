"""Photos for the tests, and what Pillow makes of them."""

import numpy as np
from PIL import Image

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_STD = np.array([0.229, 0.224, 0.225])


def noise(height, width, mode="RGB"):
    pixels = np.random.default_rng(height).integers(0, 256, (height, width, 4), np.uint8)
    return Image.fromarray(pixels).convert(mode)


def save(cli, name, image, **options):
    path = cli.folder / "bilder ü" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def resize(image, height, width, method=Image.BILINEAR):
    """Across first: Pillow rounds between its passes, and swaps them for very tall images."""
    return np.array(image.resize((width, image.height), method).resize((width, height), method))


def assert_same_pixels(ours, theirs):
    """Pillow's weights are in fixed point, so a sum next to a half may round the other way."""
    assert ours.shape == theirs.shape
    difference = np.abs(ours - theirs.astype(float))
    assert difference.max() < 1.01
    assert np.mean(difference > 0.01) < 0.01
