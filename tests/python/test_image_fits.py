"""Whole photos for detectors, and what a model's files and metadata say about its images."""

import json

import numpy as np
import pytest
from onnx import helper
from PIL import Image

from harness import identity, make_model, tensor_info
from photos import IMAGENET_MEAN, IMAGENET_STD, noise, resize, save

PHOTO = noise(43, 67)
FOLDER = "bilder ü"


def with_outputs(dims, outputs, metadata=None):
    """Returns its input as “y”, beside constant outputs of the given shapes."""
    nodes = [helper.make_node("Identity", ["x"], ["y"])]
    nodes += [helper.make_node("Identity", [f"{name}_"], [name]) for name in outputs]
    infos = [tensor_info(name, shape) for name, shape in outputs.items()]
    constants = {f"{name}_": np.zeros(shape, np.float32) for name, shape in outputs.items()}
    model = make_model(nodes, [tensor_info("x", dims)], [*infos, tensor_info("y", dims)], constants)
    helper.set_model_props(model, metadata or {})
    return model


def seen(cli, model, *options, photo=PHOTO):
    save(cli, "a.png", photo)
    return cli.run_model(model, cli.folder / FOLDER, *options)["y"][0].transpose(1, 2, 0)


def assert_same_view(ours, theirs):
    """Within one rounding. The photo is noise, so a shift by a pixel is far beyond that."""
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs, atol=1.01)


def letterbox(photo, size, fitted, corner):
    canvas = np.full((*size, 3), 114)
    top, left = corner
    canvas[top : top + fitted[0], left : left + fitted[1]] = resize(photo, *fitted)
    return canvas


# 43 rows times 32/67 are 20.5, which Ultralytics rounds and YOLOX cuts.
YOLO_32 = letterbox(PHOTO, (32, 32), (21, 32), (5, 0))
YOLOX_32 = letterbox(PHOTO, (32, 32), (20, 32), (0, 0))[..., ::-1]
STRETCHED_32 = resize(PHOTO, 32, 32)
SQUARE = [1, 3, 32, 32]
CELLS = 16 + 4 + 1


@pytest.mark.parametrize(
    ("dims", "options", "white", "expected"),
    [
        (SQUARE, "--preset yolo", 1, YOLO_32),
        (SQUARE, "--preset yolox", 255, YOLOX_32),
        (SQUARE, "--preset raw --fit letterbox", 255, YOLO_32),
        (SQUARE, "--preset yolo --fit stretch", 1, STRETCHED_32),
        (SQUARE, "--preset yolo --fit crop", 1, resize(PHOTO, 32, 49)[:, 8:40]),
        ([1, 3, 43, 99], "--preset yolo", 1, letterbox(PHOTO, (43, 99), (43, 67), (0, 16))),
        ([1, 3, "h", "w"], "--preset yolo --resize 32", 1, YOLO_32),
        ([1, 3, "h", "w"], "--preset yolo", 1, letterbox(PHOTO, (640, 640), (411, 640), (114, 0))),
        ([1, 3, "h", "w"], "--preset raw --fit stretch --crop 20x9", 255, resize(PHOTO, 20, 9)),
        ([1, 3, "h", "w"], "--preset raw --resize 40 --max-side 48", 255, resize(PHOTO, 31, 48)),
    ],
)
def test_a_photo_gets_the_inputs_shape(cli, dims, options, white, expected):
    assert_same_view(seen(cli, identity(dims), *options.split()) * 255 / white, expected)


def test_a_thin_photo_keeps_a_row(cli):
    thin = Image.new("RGB", (500, 1), (9, 9, 9))
    pixels = seen(cli, identity(SQUARE), "--preset", "yolox", photo=thin)
    assert (pixels[0] == 9).all()
    assert (pixels[1:] == 114).all()


def test_a_letterbox_has_one_size(cli):
    save(cli, "a.png", PHOTO)
    options = ("--data", FOLDER, "-o", "o.npz", "--preset", "yolo", "--resize", 40)
    assert "must have one size" in cli.error("run", cli.save(identity(SQUARE)), *options)


NAMES = {"names": "{0: 'cat', 1: \"cat's toy\"}", "stride": "32"}


@pytest.mark.parametrize(
    ("outputs", "metadata", "options", "white", "expected"),
    [
        ({"o": [1, CELLS, 7]}, {}, "", 255, YOLOX_32),
        ({"o": [1, 3 * CELLS, 7]}, {}, "", 1, YOLO_32),
        ({"o": [1, 6, CELLS]}, {}, "", 1, YOLO_32),
        ({"o": [1, 6, CELLS]}, {}, "--preset raw", 255, YOLO_32),
        ({"o": [1, 6, CELLS]}, {}, "--pixel-range 255", 255, YOLO_32),
        ({"o": [1, 300, 6]}, {}, "", 1, STRETCHED_32),
        ({"o": [1, 300, 6]}, {**NAMES, "task": "detect"}, "", 1, YOLO_32),
        ({"o": [1, 300, 6]}, {**NAMES, "head": "RTDETRDecoder"}, "", 1, STRETCHED_32),
        ({"scores": [1, 50, 2], "boxes": [1, 50, 4]}, {}, "", 1, STRETCHED_32),
        ({"o": [1, 2]}, {**NAMES, "task": "classify"}, "", 1, resize(PHOTO, 32, 49)[:, 8:40]),
    ],
)
def test_a_detector_sees_the_whole_photo(cli, outputs, metadata, options, white, expected):
    pixels = seen(cli, with_outputs(SQUARE, outputs, metadata), *options.split())
    assert_same_view(pixels * 255 / white, expected)


def test_ultralytics_gives_a_free_input_its_size(cli):
    metadata = {**NAMES, "task": "detect", "imgsz": "[32, 32]"}
    model = with_outputs([1, 3, "h", "w"], {"o": [1, 6, CELLS]}, metadata)
    assert_same_view(seen(cli, model) * 255, YOLO_32)


def undo_imagenet(pixels):
    return (pixels * IMAGENET_STD + IMAGENET_MEAN) * 255


IMAGENET_32 = resize(PHOTO, 36, 56)[2:34, 12:44]


def test_a_transformers_states_are_not_boxes(cli):
    model = with_outputs(SQUARE, {"states": [1, 17, 384], "pooled": [1, 384]})
    assert_same_view(undo_imagenet(seen(cli, model)), IMAGENET_32)


def test_detr_gets_imagenets_values_and_a_mask(cli):
    model = with_outputs(SQUARE, {"logits": [1, 9, 8], "pred_boxes": [1, 9, 4]})
    model.graph.input.append(tensor_info("pixel_mask", ["n", "h", "w"], np.int64))
    model.graph.output.append(model.graph.input[1])
    assert_same_view(undo_imagenet(seen(cli, model)), STRETCHED_32)
    mask = cli.run_model(model, cli.folder / FOLDER)["pixel_mask"]
    np.testing.assert_array_equal(mask, np.ones((1, 32, 32)))


def test_a_config_of_version_1_keeps_its_meaning(cli):
    model = with_outputs(SQUARE, {"o": [1, CELLS, 7]})
    (cli.folder / "old.yaml").write_text("version: 1\n")
    (cli.folder / "preprocessor_config.json").write_text('{"size": 32}')
    pixels = seen(cli, model, "--config", "old.yaml", "--save-config", "again.yaml")
    assert_same_view(undo_imagenet(pixels), IMAGENET_32)
    np.testing.assert_array_equal(seen(cli, model, "--config", "again.yaml"), pixels)
    told = cli("run", "model.onnx", "--data", FOLDER, "-o", "o.npz", "--config", "old.yaml")
    assert "version: 2" in told.stderr

    (cli.folder / "preprocessor_config.json").unlink()
    seen(cli, model, "--save-config", "new.yaml")
    assert_same_view(seen(cli, model, "--config", "new.yaml"), YOLOX_32)


HALVES = {"do_normalize": True, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}
FREE = [1, 3, "h", "w"]
CUBIC_CROP = resize(PHOTO, 36, 56, Image.BICUBIC)[2:34, 12:44]


# The settings have the forms of ViT's, ResNet's, DINOv2's, CLIP's and DETR's.
@pytest.mark.parametrize(
    ("dims", "settings", "expected"),
    [
        (FREE, {"size": 32}, STRETCHED_32),
        (SQUARE, {"size": {"height": 224, "width": 224}}, STRETCHED_32),
        (FREE, {"size": 32, "crop_pct": 0.875, "resample": 3}, CUBIC_CROP),
        (SQUARE, {"size": 224, "crop_pct": 0.875, "resample": 3}, CUBIC_CROP),
        (
            FREE,
            {"size": {"shortest_edge": 36}, "crop_size": {"height": 32, "width": 32}},
            IMAGENET_32,
        ),
        (FREE, {"size": 36, "crop_size": 32, "do_center_crop": True}, IMAGENET_32),
        (FREE, {"size": {"shortest_edge": 40, "longest_edge": 48}}, resize(PHOTO, 31, 48)),
        # Of 3 spare rows, `transformers` drops 1 at the top, and torchvision 2.
        (FREE, {"size": 35, "crop_size": 32}, resize(PHOTO, 35, 54)[1:33, 11:43]),
        (FREE, {"size": 32, "do_resize": False}, np.array(PHOTO)),
    ],
)
def test_the_settings_beside_the_model_are_followed(cli, dims, settings, expected):
    (cli.folder / "preprocessor_config.json").write_text(json.dumps(HALVES | settings))
    assert_same_view((seen(cli, identity(dims)) + 1) * 127.5, expected)


def test_the_user_wins_over_the_settings(cli):
    settings = HALVES | {"size": 32, "rescale_factor": 2 / 255}
    (cli.folder / "preprocessor_config.json").write_text(json.dumps(settings))
    model = identity(SQUARE)
    assert_same_view((seen(cli, model, "--fit", "letterbox") + 1) * 255 / 4, YOLO_32)
    assert_same_view(seen(cli, model, "--preset", "yolox"), YOLOX_32)
    assert_same_view(seen(cli, model, "--mean", 100, "--std", 2) * 2 + 100, STRETCHED_32)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('{"size": {"max_height": 9}}', "“size” must give"),
        ('{"image_mean": "grey"}', "“image_mean” must be"),
        ('{"size": 3', "is not a preprocessor_config.json"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(cli, settings, cause):
    save(cli, "a.png", PHOTO)
    (cli.folder / "preprocessor_config.json").write_text(settings)
    message = cli.error("run", cli.save(identity(SQUARE)), "--data", FOLDER, "-o", "o.npz")
    assert cause in message
    assert "preprocessor_config.json" in message


def test_a_calibration_follows_the_settings_but_exports_without_them(cli):
    node = helper.make_node("Conv", ["x", "w"], ["y"])
    weights = {"w": np.ones((3, 3, 1, 1), np.float32)}
    cli.save(make_model([node], [tensor_info("x", SQUARE)], [tensor_info("y", SQUARE)], weights))
    save(cli, "a.png", PHOTO)
    settings = cli.folder / "preprocessor_config.json"
    settings.write_text(json.dumps(HALVES | {"size": 32}))
    export = ("export", "model.onnx", "-o", "out.onnx")
    cli(*export, "--default", "int8", "--calibration-data", FOLDER, "--save-config", "c.yaml")
    cli(*export, "--config", "c.yaml")

    settings.write_text(json.dumps({"size": 32}))
    message = cli.error(*export, "--config", "c.yaml")
    assert "read otherwise: the preprocessor was another; mean was" in message
    settings.unlink()
    cli(*export, "--config", "c.yaml")


@pytest.mark.parametrize("last", ["Sigmoid", "Squeeze"])
def test_a_map_of_scores_gets_the_whole_photo(cli, last):
    nodes = [
        helper.make_node("Identity", ["x"], ["y"]),
        helper.make_node("ReduceMean", ["x"], ["grey"], axes=[1]),
        helper.make_node("Sigmoid", ["grey"], ["Sigmoid"]),
        helper.make_node("Squeeze", ["Sigmoid"], ["Squeeze"]),
    ]
    outputs = [tensor_info(last, None), tensor_info("y", SQUARE)]
    ours = seen(cli, make_model(nodes, [tensor_info("x", SQUARE)], outputs))
    assert_same_view((ours * IMAGENET_STD + IMAGENET_MEAN) * 255, STRETCHED_32)
