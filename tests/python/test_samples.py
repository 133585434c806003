"""Images against Pillow, and samples that are wrong in the ways that people get them wrong."""

import io
import struct
import zipfile
import zlib

import numpy as np
import pytest
from onnx import helper
from PIL import Image

from harness import identity, make_model, tensor_info
from photos import IMAGENET_MEAN, IMAGENET_STD, assert_same_pixels, noise, resize, save


def read(cli, dims, *options, dtype=np.float32):
    return cli.run_model(identity(dims, dtype), cli.folder / "bilder ü", *options)["y"]


def refusal(cli, dims, data, *options):
    return cli.error("run", cli.save(identity(dims)), "--data", data, "-o", "o.npz", *options)


def resize_and_crop(image, shorter, side):
    width, height = (n * shorter // min(image.size) for n in image.size)
    top, left = round((height - side) / 2), round((width - side) / 2)
    return resize(image, height, width)[top : top + side, left : left + side]


def test_imagenet_is_the_default(cli):
    paths = [
        save(cli, "a/2.JPG", noise(301, 403)),
        save(cli, "a/10.png", noise(97, 60, "L")),
        save(cli, "b/alpha.png", noise(256, 259, "RGBA")),
        save(cli, "b/palette.png", noise(700, 300, "P")),
        save(cli, "c.bmp", noise(224, 224)),
    ]
    (cli.folder / "bilder ü/a/loop").symlink_to("..")
    (cli.folder / "bilder ü/notes.txt").write_text("not a sample")
    np.save(cli.folder / "bilder ü/labels.npy", np.arange(5))

    ours = read(cli, ["n", 3, 224, 224]).transpose(0, 2, 3, 1)
    theirs = [resize_and_crop(Image.open(p).convert("RGB"), 256, 224) for p in paths]
    assert_same_pixels((ours * IMAGENET_STD + IMAGENET_MEAN) * 255, np.array(theirs))


@pytest.mark.parametrize("method", ["bilinear", "bicubic", "nearest"])
def test_interpolation(cli, method):
    image = noise(91, 23)
    save(cli, "a.png", image)
    ours = read(cli, [1, 32, 48, 3], "--resize=32x48", "--interpolation", method, dtype=np.uint8)
    assert_same_pixels(ours[0], resize(image, 32, 48, getattr(Image, method.upper())))


def test_grey_input(cli):
    image = noise(56, 70)
    save(cli, "a.png", image)
    expected = resize_and_crop(image.convert("L"), 28, 28)
    for dims in ([1, 1, 28, 28], [1, 28, 28, 1], ["n", 28, 28], [28, 28]):
        assert_same_pixels(read(cli, dims).reshape(28, 28) * 255, expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--preset unit", [1, 0.2, 0]),
        ("--preset signed", [1, -0.6, -1]),
        ("--preset raw --channel-order bgr", [0, 51, 255]),
        ("--preset caffe --resize 1", [-103.939, 51 - 116.779, 255 - 123.68]),
        ("--preset clip", [0.51854534 / 0.26862954, -0.2578275 / 0.26130258, -1.4802198]),
        ("--mean 0.5,0.1,0 --std 0.5", [1, 0.2, 0]),
        ("--mean 127.5 --std 127.5", [1, -0.6, -1]),
        ("--pixel-range 255 --mean 1", [254, 50, -1]),
    ],
)
def test_normalization(cli, options, expected):
    save(cli, "a.png", Image.new("RGB", (1, 1), (255, 51, 0)))
    np.testing.assert_allclose(read(cli, [1, 3, 1, 1], *options.split()).ravel(), expected, 1e-6)


def test_options_are_saved_with_the_config(cli):
    image = noise(3, 3)
    save(cli, "a.png", image)
    read(cli, [1, 3, 3, 3], "--layout=nhwc", "--std=1,2,4", "--save-config=p.yaml")
    ours = read(cli, [1, 3, 3, 3], "--config=p.yaml")
    np.testing.assert_allclose(ours[0], np.array(image) / [1, 2, 4], 1e-6)


def test_free_size_alpha_and_orientation(cli):
    image = noise(5, 8, "RGBA")
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = save(cli, "a.jpg", image.convert("RGB"), exif=exif, subsampling=0)
    ours = read(cli, [1, "h", "w", 3], dtype=np.uint8)
    assert_same_pixels(ours[0], np.rot90(np.array(Image.open(turned)), -1))

    path = save(cli, "a.png", image)
    ours = cli.run_model(identity([1, "h", "w", 4], np.uint8), path)["y"]
    np.testing.assert_array_equal(ours[0], np.array(image))


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.jpg", {"progressive": True}), ("a.gif", {}), ("a.tiff", {}), ("a.ppm", {})],
)
def test_other_encodings(cli, name, options):
    path = save(cli, name, noise(37, 21), **options)
    ours = read(cli, [1, "h", "w", 3], dtype=np.uint8)
    assert_same_pixels(ours[0], np.array(Image.open(path).convert("RGB")))


def huge_png():
    def chunk(kind, data):
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + checksum

    header = struct.pack(">IIBBBBB", 60000, 50000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(99)))


def first_half(kind):
    stream = io.BytesIO()
    noise(64, 64).save(stream, kind)
    return stream.getvalue()[: stream.tell() // 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><html><svg></svg></html>", "web page"),
        (huge_png(), "50000 pixels high and 60000 wide"),
        *(
            (first_half(kind), "Cannot read the image")
            for kind in ["png", "jpeg", "bmp", "ppm", "tiff", "webp"]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_image(cli, content, message):
    (cli.folder / "a.png").write_bytes(content)
    error = refusal(cli, [1, 3, 8, 8], ".")
    assert "a.png" in error
    assert message in error


@pytest.mark.parametrize(
    ("dims", "options", "message"),
    [
        ([1, 128], "--crop 4", "does not fit"),
        ([1, 5, 8, 8], "", "takes f32 1×5×8×8. That is not one image"),
        ([1, 3, 8, 8], "--layout nhwc", "In the given layout"),
        ([1, 3, 8, 8], "--resize 4", "a.png” is 4×4 once resized, too small for a crop of 8×8"),
        ([1, 1, 8, 8], "--mean 1,2,3", "one per channel"),
        ([1, 3, 8, 8], "--mean 0,5", "decimal points"),
        ([1, 3, 8, 8], "--std 0", "positive"),
        ([1, 3, "h", "w"], "--resize 65535", "too large"),
    ],
)
def test_images_that_do_not_fit(cli, dims, options, message):
    assert message in refusal(cli, dims, save(cli, "a.png", noise(9, 9)), *options.split())


def test_wrong_layout_is_named(cli):
    np.save(cli.folder / "last.npy", np.zeros((2, 8, 6, 3)))
    error = refusal(cli, [1, 3, 8, 6], "last.npy")
    assert "2×8×6×3" in error
    assert "1×3×8×6" in error
    assert "has its channels last" in error
    np.save(cli.folder / "first.npy", np.zeros((2, 1, 3, 8, 6)))
    assert "has its channels first" in refusal(cli, [1, 8, 6, 3], "first.npy")


@pytest.mark.parametrize(("reading", "count"), [("batch", 4), ("whole", 1)])
def test_first_axis_can_be_chosen(cli, reading, count):
    np.save(cli.folder / "d.npy", np.zeros((4, 2)))
    for op in ("Identity", "Transpose"):
        node = helper.make_node(op, ["x"], ["y"])
        model = cli.save(make_model([node], [tensor_info("x", ["n", 2])], [tensor_info("y", None)]))
        report = cli.json("run", model, "--data=d.npy", "-o", "o.npz", "--first-axis", reading)
        assert report["samples"] == count


def test_archives_without_samples(cli):
    np.savez(cli.folder / "empty.npz")
    assert "“empty.npz” holds no arrays" in refusal(cli, [1], "empty.npz")

    with zipfile.ZipFile(cli.folder / "x.pt", "w") as archive:
        archive.writestr("x/data.pkl", b"\x80\x02")
    assert "PyTorch" in refusal(cli, [1], "x.pt")

    stream = io.BytesIO()
    np.save(stream, np.zeros(1 << 20, np.float32))
    with zipfile.ZipFile(cli.folder / "bomb.npz", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("x.npy", stream.getvalue())
    assert "would expand" in refusal(cli, ["n"], "bomb.npz")


def test_model_without_inputs(cli):
    node = helper.make_node("Neg", ["c"], ["y"])
    model = make_model([node], [], [tensor_info("y", [1])], {"c": np.float32([2])})
    assert cli.run_model(model, {})["y"] == -2
    assert cli.json("run", cli.save(model), "-o", "o.npz")["samples"] == 1


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        (np.uint64([2**63 - 1, 2**53 + 1]), np.int64),
        (np.int64([2**63 - 1, 2**53 + 1]), np.uint64),
        (np.float64([-(2.0**63), 3]), np.int64),
        (np.float32([2.0**63, 0]), np.uint64),
        (np.int8([-128, 127]), np.int64),
    ],
)
def test_long_integers_are_converted_exactly(cli, given, dtype):
    found = cli.run_sample(identity([2], dtype), {"x": given})["y"]
    assert found.tolist() == given.tolist()


@pytest.mark.parametrize(
    ("given", "dtype", "shown"),
    [
        (np.uint64([0, 2**63]), np.int64, "9223372036854775808"),
        (np.int64([0, -1]), np.uint64, "-1"),
        (np.int8([0, -1]), np.uint64, "-1"),
        (np.float64([0, 2.0**63]), np.int64, "9.22337203685478e+18"),
        (np.float64([0, 2.0**64]), np.uint64, "1.84467440737096e+19"),
        (np.float32([0, 0.5]), np.int64, "0.5"),
        (np.float32([0, np.nan]), np.int64, "NaN"),
    ],
)
def test_number_that_no_long_integer_holds(cli, given, dtype, shown):
    np.save(cli.folder / "d.npy", given)
    message = cli.error("run", cli.save(identity([2], dtype)), "--data=d.npy", "-o", "o.npz")
    assert f"holds {shown} at [1]" in message
