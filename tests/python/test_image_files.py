"""Every common kind of image file gives Pillow's pixels, and none is passed over in silence."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from harness import identity

HEIGHT, WIDTH = 11, 18
ORIENTATION = 0x0112
PIXELS = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
PIXELS[:2, :, 3] = 0


def picture(mode="RGB", turn=1):
    """Noise that is HEIGHT by WIDTH once it is turned."""
    pixels = PIXELS.transpose(1, 0, 2).copy() if 5 <= turn <= 8 else PIXELS
    image = Image.fromarray(pixels)
    if mode == "CMYK":
        return Image.frombytes(mode, image.size, pixels.tobytes())
    if mode == "P with alpha":
        return image.quantize(64)
    return (image if "A" in mode else image.convert("RGB")).convert(mode)


@pytest.fixture
def folder(cli):
    (cli.folder / "images").mkdir()
    return cli.folder / "images"


def run(cli, data):
    """Returns the images as RGBA, and the messages."""
    model = cli.save(identity([1, HEIGHT, WIDTH, 4], np.uint8))
    messages = cli("run", model, "--data", data, "-o", "o.npz").stderr
    return np.load(cli.folder / "o.npz")["y"], messages


def assert_as_pillow(cli, folder):
    paths = sorted(folder.iterdir())
    ours, messages = run(cli, folder)
    assert len(ours) == len(paths)
    assert "left out" not in messages
    for path, found in zip(paths, ours, strict=True):
        with Image.open(path) as image:
            # Only the conversion of inks rounds another way.
            rounding = 1 if image.mode == "CMYK" else 0
            theirs = np.array(ImageOps.exif_transpose(image).convert("RGBA"), int)
        assert np.abs(found - theirs).max() <= rounding, path.name


@pytest.mark.parametrize(
    ("suffix", "modes", "options"),
    [
        ("png", ["1", "L", "LA", "P", "P with alpha", "RGB", "RGBA"], {}),
        ("jpg", ["L", "RGB", "CMYK"], {}),
        ("tif", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"], {}),
        ("tif", ["L", "RGB", "RGBA"], {"compression": "tiff_lzw"}),
        ("tif", ["RGBA"], {"big_tiff": True}),
        ("webp", ["L", "RGB", "RGBA"], {}),
        ("webp", ["RGB", "RGBA"], {"lossless": True, "exact": True}),
        ("gif", ["L", "P", "RGBA"], {"comment": "before the frame"}),
        ("gif", ["P"], {"transparency": int(np.array(picture("P"))[0, 0]), "loop": 0}),
        ("bmp", ["1", "L", "P", "RGB"], {}),
        ("pnm", ["1", "L", "RGB"], {}),
    ],
)
def test_modes(cli, folder, suffix, modes, options):
    for mode in modes:
        picture(mode).save(folder / f"{mode}.{suffix}", **options)
    assert_as_pillow(cli, folder)


def test_first_of_several_frames(cli, folder):
    for suffix in ("webp", "apng", "gif", "tiff", "mpo"):
        more = [picture().rotate(180)]
        picture().save(folder / f"a.{suffix}", save_all=True, append_images=more)
    assert_as_pillow(cli, folder)


@pytest.mark.parametrize("kind", [0, 1], ids=["padding", "premultiplied"])
def test_fourth_channel_of_a_tiff(cli, folder, kind):
    pixels = PIXELS.copy()
    pixels[..., :3] = pixels[..., :3] * (pixels[..., 3:] / 255)
    path = folder / "a.tif"
    Image.fromarray(pixels).save(path)
    plain, wanted = (struct.pack("<HHIH", 338, 3, 1, value) for value in (2, kind))
    assert plain in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(plain, wanted))
    assert_as_pillow(cli, folder)


def test_tiled_tiff(cli, folder):
    """Pillow writes no tiles. These are two of 16×16 grey pixels, behind the header."""
    grey = np.pad(PIXELS[..., 0], [(0, 16 - HEIGHT), (0, 32 - WIDTH)])
    tags = {256: WIDTH, 257: HEIGHT, 258: 8, 259: 1, 262: 1, 322: 16, 323: 16}
    entries = [struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items()]
    entries += [
        struct.pack("<HHIHH", 324, 3, 2, 8, 264),
        struct.pack("<HHIHH", 325, 3, 2, 256, 256),
    ]
    parts = [b"II*\0", struct.pack("<I", 520), grey[:, :16].tobytes(), grey[:, 16:].tobytes()]
    parts += [struct.pack("<H", len(entries)), *entries, bytes(4)]
    (folder / "a.tif").write_bytes(b"".join(parts))
    assert_as_pillow(cli, folder)


def test_sixteen_bits_keep_their_range(cli, folder):
    """Pillow's convert() would cut them off at 255."""
    for suffix in ("png", "tif", "pgm"):
        Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257).save(folder / f"a.{suffix}")
    np.testing.assert_array_equal(run(cli, folder)[0][..., 1], [PIXELS[..., 0]] * 3)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif"])
def test_exif_turns(cli, folder, suffix):
    for turn in range(1, 9):
        for order, endian in (("big", ">"), ("little", "<")):
            exif = Image.Exif()
            exif.endian = endian
            exif[0x010F], exif[ORIENTATION] = "A camera", turn
            picture("RGB", turn).save(folder / f"{turn}-{order}.{suffix}", exif=exif)
    assert_as_pillow(cli, folder)


def test_turns_in_other_places(cli, folder):
    image, exif = picture("RGB", 6), Image.Exif()
    exif[ORIENTATION] = 6
    xmp = '<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    profile = f"\nexif\n{len(exif.tobytes()):8}\n{exif.tobytes().hex()}\n"
    for name, key, text in (
        ("a", "XML:com.adobe.xmp", xmp),
        ("b", "Raw profile type exif", profile),
    ):
        info = PngImagePlugin.PngInfo()
        (info.add_itxt if name == "a" else info.add_text)(key, text, zip=True)
        image.save(folder / f"{name}.png", pnginfo=info)
    image.save(folder / "c.jpg", xmp=xmp.encode())
    image.save(folder / "d.webp", xmp=b"<tiff:Orientation>6</tiff:Orientation>")
    image.save(folder / "e-exif-wins.jpg", xmp=xmp.replace("6", "3").encode(), exif=exif)

    late = folder / "f-behind-the-pixels.png"
    image.save(late, exif=exif)
    data = late.read_bytes()
    start, end = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    late.write_bytes(data[:start] + data[end:-12] + data[start:end] + data[-12:])
    assert_as_pillow(cli, folder)


@pytest.mark.parametrize(
    "exif", [b"", b"MM", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff\x12\1"]
)
def test_damaged_exif_turns_nothing(cli, folder, exif):
    picture("RGBA").save(folder / "a.png", exif=b"Exif\0\0" + exif)
    np.testing.assert_array_equal(run(cli, folder)[0][0], PIXELS)


def test_names(cli, folder):
    for name in ("a.jfif", "b.JPE", "c.Pjpeg", "d.jif", "e.webp", "without a suffix"):
        picture().save(folder / name, "JPEG")
    picture().save(folder / "f.jpg", "WEBP")
    picture("RGBA").save(folder / "g.png", "TIFF")
    assert_as_pillow(cli, folder)

    picture("RGBA").save(cli.folder / "by.itself", "PNG")
    np.testing.assert_array_equal(run(cli, "by.itself")[0][0], PIXELS)


def test_what_is_left_out_is_named(cli, folder):
    (folder / "class.png").mkdir()
    picture().save(folder / "class.png/a.png")
    picture().save(folder / "z.pcx")
    np.save(folder / "class.png/array.npy", PIXELS[None])
    for number in range(20):
        (folder / f"{number}.txt").write_text("a label")
    images, messages = run(cli, folder)
    assert len(images) == 1
    assert "22 entries" in messages
    assert "“0.txt”, “class.png/array.npy”, “z.pcx”, …" in messages


def test_images_beside_arrays_are_named(cli, folder):
    np.save(folder / "array.npy", PIXELS[None])
    picture().save(folder / "a.png")
    (folder / "more").mkdir()
    images, messages = run(cli, folder)
    assert len(images) == 1
    assert "left out: “a.png”, “more”." in messages


def test_tiff_of_floats_is_refused(cli, folder):
    picture("F").save(folder / "a.tif")
    model = cli.save(identity([1, 1, HEIGHT, WIDTH]))
    message = cli.error("run", model, "--data", folder, "-o", "o.npz")
    assert "a.tif" in message
    assert "32-bit" in message
