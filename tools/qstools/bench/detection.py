"""YOLOX-nano tuned to a budget of mAP from a folder of photos, and judged by pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.detectors import COCO_DIR, DETECTORS
from qstools.peer import open_session, quantize, run_samples
from qstools.samples import Array

YOLOX = DETECTORS["yolox"]
SIDE = YOLOX.size[0]
STRIDES = (8, 16, 32)
N_CLASSES = 80
BUDGET = 1.0
MOST_OF_SIZE = 0.5
N_FOLDS = 2
# As in YOLOX's own evaluation.
LEAST_SCORE = 0.001
MOST_OVERLAP = 0.65
MOST_BOXES = 100

CELLS = np.array(
    [(x, y, stride) for stride in STRIDES for y, x in np.ndindex(SIDE // stride, SIDE // stride)],
    np.float32,
)


def _add_decoding(path: Path) -> Path:
    """As YOLOX exports it with `--decode_in_inference`."""
    model = onnx.load(YOLOX.path)
    graph, name = model.graph, model.graph.output[0].name
    (last,) = (node for node in graph.node if name in node.output)
    last.output[0] = "raw"
    constants = {"cells": CELLS[:, :2], "strides": CELLS[:, 2:]}
    graph.initializer.extend(numpy_helper.from_array(a, key) for key, a in constants.items())
    for op, inputs, outputs, attributes in (
        ("Split", ["raw"], ["xy", "wh", "scores"], {"axis": 2, "split": [2, 2, 1 + N_CLASSES]}),
        ("Add", ["xy", "cells"], ["moved"], {}),
        ("Mul", ["moved", "strides"], ["centres"], {}),
        ("Exp", ["wh"], ["grown"], {}),
        ("Mul", ["grown", "strides"], ["sizes"], {}),
        ("Concat", ["centres", "sizes", "scores"], [name], {"axis": 2}),
    ):
        graph.node.append(
            helper.make_node(op, inputs, outputs, None, None, None, None, **attributes)
        )
    onnx.save(model, path)
    return path


def _suppress(corners: Array, scores: Array, classes: Array) -> list[int]:
    areas = np.prod(corners[:, 2:] - corners[:, :2], axis=1)
    left = np.argsort(-scores, kind="stable")
    left = left[scores[left] >= LEAST_SCORE]
    kept: list[int] = []
    while len(left) and len(kept) < MOST_BOXES:
        best, left = left[0], left[1:]
        kept.append(best)
        starts = np.maximum(corners[left, :2], corners[best, :2])
        ends = np.minimum(corners[left, 2:], corners[best, 2:])
        common = np.prod(np.clip(ends - starts, 0, None), axis=1)
        is_apart = common <= MOST_OVERLAP * (areas[left] + areas[best] - common)
        left = left[is_apart | (classes[left] != classes[best])]
    return kept


def _detect(rows: Array, index: int, photo: Path, *, is_decoded: bool) -> list[dict[str, Any]]:
    centres, sizes = rows[:, :2], rows[:, 2:4]
    if not is_decoded:
        centres, sizes = (centres + CELLS[:, :2]) * CELLS[:, 2:], np.exp(sizes) * CELLS[:, 2:]
    with Image.open(photo) as image:
        scale = max(image.size) / SIDE
    corners = np.c_[centres - sizes / 2, centres + sizes / 2] * scale
    scores, classes = rows[:, 4] * rows[:, 5:].max(1), rows[:, 5:].argmax(1)
    return [
        {
            "image_id": index,
            "category_id": int(classes[i]),
            "bbox": [*corners[i, :2].tolist(), *(sizes[i] * scale).tolist()],
            "score": float(scores[i]),
        }
        for i in _suppress(corners, scores, classes)
    ]


def _read_labels(photos: Sequence[Path]) -> dict[str, Any]:
    boxes: list[dict[str, Any]] = []
    for index, photo in enumerate(photos):
        path = COCO_DIR / "labels" / f"{photo.stem}.txt"
        with Image.open(photo) as image:
            size = np.array(image.size)
        for row in np.array(path.read_text().split() if path.exists() else [], float).reshape(
            -1, 5
        ):
            extent = row[3:] * size
            box = {"bbox": [*(row[1:3] * size - extent / 2), *extent], "area": extent.prod()}
            ids = {"id": len(boxes) + 1, "image_id": index, "category_id": int(row[0])}
            boxes.append(box | ids | {"iscrowd": 0})
    return {
        "info": {},
        "images": [{"id": index} for index in range(len(photos))],
        "categories": [{"id": number} for number in range(N_CLASSES)],
        "annotations": boxes,
    }


def _find_map(models: Sequence[Path], photos: Sequence[Path], *, is_decoded: bool) -> float:
    """Each photo is run by the model of its fold."""
    pixels = YOLOX.load_photos(len(photos))
    found = []
    for fold, model in enumerate(models):
        indices = range(fold, len(photos), len(models))
        session = open_session(model, optimize=True)
        (outputs,) = run_samples(session, {YOLOX.input: pixels[indices]}).values()
        for index, rows in zip(indices, outputs, strict=True):
            found += _detect(rows, index, photos[index], is_decoded=is_decoded)
    if not found:
        return 0
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO()
        labels.dataset = _read_labels(photos)
        labels.createIndex()
        judge = COCOeval(labels, labels.loadRes(found), "bbox")
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    return float(100 * judge.stats[0])


def _quantize_for_fold(bench: Bench, source: Path, photos: Sequence[Path], fold: int) -> list[Path]:
    """Returns the tuned model, our plain INT8 and ONNX Runtime's, made from the other photos."""
    others = [i for i in range(len(photos)) if i % N_FOLDS != fold]
    folder = bench.scratch / f"{source.stem}-{fold}"
    (folder / "photos").mkdir(parents=True)
    for index in others:
        (folder / "photos" / photos[index].name).symlink_to(photos[index].absolute())
    tuned, plain, theirs = (folder / f"{name}.onnx" for name in ("tuned", "plain", "theirs"))
    data = ("--data", folder / "photos", "--preset", "yolox")
    goal = ("--labels", COCO_DIR / "labels", "--budget", f"map-drop={BUDGET}", "--minimize", "size")
    run_command(bench.cli_command("tune", source, *data, *goal, "-o", folder / "tuned.yaml"))
    run_command(bench.cli_command("export", source, "--config", folder / "tuned.yaml", "-o", tuned))
    run_command(bench.cli_command("export", source, *data, "--default", "int8", "-o", plain))
    quantize(source, theirs, {YOLOX.input: YOLOX.load_photos(len(photos))[others]})
    return [tuned, plain, theirs]


def _report_form(bench: Bench, label: str, source: Path, *, is_decoded: bool) -> None:
    photos = sorted((COCO_DIR / "images").glob("*.jpg"))
    folds = [_quantize_for_fold(bench, source, photos, fold) for fold in range(N_FOLDS)]
    in_float, tuned, plain, theirs = (
        _find_map(models, photos, is_decoded=is_decoded)
        for models in ([source], *zip(*folds, strict=True))
    )
    share = max(paths[0].stat().st_size for paths in folds) / source.stat().st_size
    print_row(
        label,
        *(f"{value:.1f}" for value in (in_float, tuned, plain, theirs)),
        f"{share:.0%}",
        bench.verdict(f"yolox, {label}", met=in_float - tuned <= BUDGET and share < MOST_OF_SIZE),
    )


def report(bench: Bench) -> None:
    if YOLOX not in bench.detectors:
        return
    if not (YOLOX.path.exists() and COCO_DIR.exists()):
        bench.problems.append("yolox: set QS_WILD_DIR and QS_COCO_DIR")
        return
    print_heading(
        "A detector's budget",
        "YOLOX-nano is quantized from one half of the photos, and runs in ONNX Runtime (ORT) on "
        "the other half; then the halves change places. pycocotools gives the mAP of all photos. "
        f"`tune` has a budget of {BUDGET:g} point, and minimizes size.",
        "Boxes are decoded",
        "Float",
        "Tuned",
        "`--default int8`",
        "ORT's quantizer",
        "The tuned file's size",
        "Kept, at under half",
    )
    with bench.measuring("yolox"):
        _report_form(bench, "outside", YOLOX.path, is_decoded=False)
    with bench.measuring("yolox with its decoding"):
        decoded = _add_decoding(bench.scratch / "decoded.onnx")
        _report_form(bench, "in the graph", decoded, is_decoded=True)
