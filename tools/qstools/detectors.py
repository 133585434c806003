"""Public detectors, and photos as each of them takes them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from qstools.files import SOURCE_ROOT
from qstools.samples import Array

WILD_DIR = SOURCE_ROOT / os.environ.get("QS_WILD_DIR", "../shared/wild")
COCO_DIR = SOURCE_ROOT / os.environ.get("QS_COCO_DIR", "../shared/coco")
PADDING = 114


@dataclass(frozen=True)
class Detector:
    name: str
    file: str
    input: str
    size: tuple[int, int]
    """Width and height."""
    mean: float = 0
    deviation: float = 1
    is_yolox: bool = False
    """It takes BGR, fitted at the top left and padded."""

    @property
    def path(self) -> Path:
        return WILD_DIR / self.file

    def copy_model(self, folder: Path) -> Path:
        """Without its inner shapes: PP-OCR's are wrong, and stop ONNX Runtime from running it."""
        model = onnx.load(self.path)
        del model.graph.value_info[:]
        onnx.save(model, folder / self.file)
        return folder / self.file

    def _read(self, path: Path) -> Array:
        with Image.open(path) as file:
            photo = file.convert("RGB")
        if not self.is_yolox:
            return np.asarray(photo.resize(self.size, Image.Resampling.BILINEAR))
        scale = min(self.size[0] / photo.width, self.size[1] / photo.height)
        fitted = (int(photo.width * scale), int(photo.height * scale))
        canvas = Image.new("RGB", self.size, (PADDING,) * 3)
        canvas.paste(photo.resize(fitted, Image.Resampling.BILINEAR))
        return np.asarray(canvas)[..., ::-1]

    def load_photos(self, count: int) -> Array:
        paths = sorted((COCO_DIR / "images").glob("*.jpg"))[:count]
        pixels = np.stack([self._read(path) for path in paths]).transpose(0, 3, 1, 2)
        return np.ascontiguousarray((pixels - np.float32(self.mean)) / self.deviation, np.float32)


DETECTORS = {
    detector.name: detector
    for detector in (
        Detector("yolox", "net_yolox_nano.onnx", "images", (416, 416), is_yolox=True),
        Detector("ultraface", "net_ultraface_rfb320.onnx", "input", (320, 240), 127, 128),
        Detector("ppocr", "net_ppocrv3_det_paddle.onnx", "x", (320, 320), 115, 57),
    )
}
