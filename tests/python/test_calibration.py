"""A calibration belongs to what it was made from, and never judges what it was fitted to."""

import shutil

import numpy as np
import pytest
import yaml
from PIL import Image

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_SAMPLES, load_arrays, make_model, tensor_info
from qdq import Builder

INT8 = ("--default", "int8")
QUICK = ("--runs", 1)
IMAGES = load_arrays(EXAMPLE_SAMPLES)["image"]


def unwrapped(text):
    return " ".join(text.split())


def save(cli, name, numbers):
    np.save(cli.folder / name, np.asarray(numbers, np.float32))
    return name


def two_layers(width=16):
    b = Builder(shape=(1, width))
    hidden = b.op("Relu", b.op("MatMul", "x", b.floats(width, 32)))
    return b.model(b.op("MatMul", hidden, b.floats(32, 16)))


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 1, shape).astype(np.float32)


def sqnr_in_peer(exported, model, x):
    return peer.sqnr(peer.run_each(exported, "x", x), peer.run_each(model, "x", x))


@pytest.fixture
def photos(cli):
    """A model of images of any size, and a folder of them."""
    b = Builder()
    result = b.op("Conv", "x", b.floats(4, 3, 3, 3))
    ports = [tensor_info("x", [1, 3, "h", "w"])], [tensor_info(result, [1, 4, None, None])]
    (cli.folder / "photos").mkdir()
    for i in range(6):
        pixels = b.random.integers(0, 256, (20, 24, 3), np.uint8)
        pixels[..., 0] //= 2
        Image.fromarray(pixels).save(cli.folder / f"photos/{i}.png")
    return cli.save(make_model(b.nodes, *ports, b.constants))


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("preset", ("--preset", "raw")),
        ("mean", ("--mean", "0.5")),
        ("std", ("--std", "0.1")),
        ("pixel_range", ("--pixel-range", 255)),
        ("channel_order", ("--channel-order", "bgr")),
        ("resize", ("--resize", 10)),
        ("crop", ("--crop", 8)),
        ("another size", ("--shape", "x=1x3x8x8")),
    ],
)
def test_other_image_options_need_another_calibration(cli, photos, key, change):
    first = (*INT8, "--preset", "unit", "--data", "photos")
    cli.export(photos, *first, "--save-config", "c.yaml")
    fresh = cli.export(photos, *first, *change).read_bytes()

    stored = ("--config", "c.yaml", *change)
    assert key in cli.error("export", photos, *stored, "-o", "out.onnx")
    assert not (cli.folder / "out.onnx").exists()
    assert cli.export(photos, *stored, "--data", "photos").read_bytes() == fresh


def test_a_change_survives_saving_and_editing(cli, photos):
    cli.export(photos, *INT8, "--preset", "raw", "--data", "photos", "--save-config", "c.yaml")
    cli("inspect", photos, "--config", "c.yaml", "--preset", "unit", "--save-config", "saved.yaml")
    config = cli.folder / "c.yaml"
    config.write_text(config.read_text().replace("raw", "unit"))
    for name in ("saved.yaml", "c.yaml"):
        message = cli.error("export", photos, "--config", name, "-o", "out.onnx")
        assert "preset was “raw”, and is now “unit”" in unwrapped(message)


@pytest.mark.parametrize("default", ["int8-dynamic", "fp16"])
def test_a_calibration_that_could_be_spared_is_not_dropped_in_silence(cli, default):
    data = ("--calibration-data", save(cli, "x.npy", normal(8, 16)))
    cli.export(two_layers(), "--default", default, *data, "--save-config", "c.yaml")
    other = two_layers()
    other.doc_string = "retrained"
    assert "another model" in cli.error("export", cli.save(other), "--config", "c.yaml", "-o", "o")


def test_options_that_change_no_sample_keep_the_calibration(cli, photos):
    fixed = ("--shape", "x=1x3x16x16")
    cli.export(photos, *INT8, *fixed, "--data", "photos", "--save-config", "c.yaml")
    for same in ((), fixed, ("--preset", "imagenet", "--interpolation", "bilinear")):
        cli.export(photos, "--config", "c.yaml", *same)

    arrays = save(cli, "x.npy", normal(4, 3, 8, 8))
    cli.export(photos, *INT8, "--data", arrays, "--save-config", "arrays.yaml")
    cli.export(photos, "--config", "arrays.yaml", "--preset", "raw")


def test_a_first_axis_that_is_read_otherwise_needs_another_calibration(cli):
    b = Builder(shape=("n", 4))
    model = cli.save(b.model(b.op("MatMul", b.op("Softmax", "x", axis=0), b.floats(4, 4))))
    data = ("--data", save(cli, "x.npy", normal(8, 4)))
    cli.export(model, *INT8, *data, "--first-axis", "batch", "--save-config", "c.yaml")
    changed = ("--config", "c.yaml", "--first-axis", "whole")
    assert "first_axis" in cli.error("export", model, *changed, "-o", "out.onnx")


def test_version_1_was_made_with_the_options_of_its_config(cli, photos):
    options = (*INT8, "--preset", "raw", "--data", "photos", "--save-config", "c.yaml")
    cli.export(photos, *options)
    file = cli.folder / "c.calibration.npz"
    arrays = {**load_arrays(file), "version": np.int64(1)}
    np.savez(file, **{k: arrays[k] for k in arrays.keys() - {"outer_ranges", "seen", "origin"}})

    first = cli.export(photos, "--config", "c.yaml", "--save-config", "new.yaml").read_bytes()
    assert cli.export(photos, "--config", "new.yaml").read_bytes() == first
    for name in ("c.yaml", "new.yaml"):
        assert "raw" in cli.error("export", photos, "--config", name, "--preset", "unit", "-o", "o")


@pytest.mark.parametrize(("changed", "other"), [("a.yaml", "b.yaml"), ("b.yaml", "a.yaml")])
@pytest.mark.parametrize("command", ["inspect", "tune"])
def test_saving_leaves_the_calibration_of_a_copy_alone(cli, command, changed, other):
    model = cli.save(two_layers())
    first = ("--calibration-data", save(cli, "x.npy", normal(8, 16)), "--save-config", "a.yaml")
    before = cli.export(model, *INT8, *first).read_bytes()
    shutil.copy(cli.folder / "a.yaml", cli.folder / "b.yaml")

    again = ("--config", changed, "--calibration-data", save(cli, "y.npy", 3 * normal(8, 16)))
    search = ("--data", "x.npy", "--min-sqnr", 5, "--minimize", "size", "-o")
    for _ in range(2):
        cli(command, model, *again, *(search if command == "tune" else ["--save-config"]), changed)
    assert cli.export(model, "--config", other).read_bytes() == before
    assert cli.export(model, "--config", changed).read_bytes() != before
    assert len(list(cli.folder.glob("*.npz"))) == 2


def test_saving_as_leaves_a_file_of_that_name_alone(cli):
    (cli.folder / "c.calibration.npz").write_text("not ours")
    data = ("--data", save(cli, "x.npy", normal(8, 16)))
    cli.export(two_layers(), *INT8, *data, "--save-config", "c.yaml")
    assert (cli.folder / "c.calibration.npz").read_text() == "not ours"
    config = yaml.safe_load((cli.folder / "c.yaml").read_text())
    assert config["calibration"]["file"] == "c.2.calibration.npz"


@pytest.mark.parametrize(
    ("count", "factors"),
    [(60, {5: 255}), (60, {0: -1000}), (60, {3: 20, 40: 300, 59: 1e6}), (6, {2: 255})],
)
def test_a_sample_far_beyond_all_others_is_left_out_and_named(cli, count, factors):
    clean = IMAGES[:count]
    spoiled = clean.copy()
    for index, factor in factors.items():
        spoiled[index] *= factor

    data = ("--calibration-data", save(cli, "x.npy", spoiled))
    arguments = ("export", EXAMPLE_FLOAT, *INT8, *data, "-o", "out.onnx")
    message = cli(*arguments).stderr
    assert all(f"sample {index} " in message for index in factors)
    report = cli.json(*arguments)
    assert report["outlier_samples"] == list(factors)
    assert report["calibration"]["samples"] == count - len(factors)
    best = cli.export(EXAMPLE_FLOAT, *INT8, "--calibration-data", save(cli, "clean.npy", clean))
    assert peer.example_sqnr(cli.folder / "out.onnx", clean) > peer.example_sqnr(best, clean) - 2


def test_an_outlier_that_shows_only_inside_the_model(cli):
    """The features have different units, so the input's largest number tells nothing."""
    b = Builder(shape=(1, 16))
    units = np.array([1e4] + [1] * 15, np.float32)
    model = b.model(b.op("MatMul", b.op("Div", "x", b.constant(units)), b.floats(16, 16)))
    (cli.folder / "set").mkdir()
    for i, sample in enumerate(normal(40, 1, 16) * units):
        sample[0, 3] += 500 * (i == 7)
        save(cli, f"set/{i}.npy", sample)
    result = cli("export", cli.save(model), *INT8, "--data", "set", "-o", "out.onnx")
    assert "“7.npy”" in result.stderr
    assert sqnr_in_peer(cli.folder / "out.onnx", model, normal(20, 16) * units) > 30


@pytest.mark.parametrize("loud", range(6))
def test_fp16_heeds_held_out_samples_and_outliers_too(cli, loud):
    b = Builder(shape=(1, 16))
    model, x = cli.save(b.model(b.op("Sqrt", b.op("Mul", "x", "x")))), normal(6, 16)
    x[loud] *= 1000
    data = ("--data", save(cli, "x.npy", x), "--default", "fp16")
    assert cli.json("profile", model, *data, *QUICK, "--save-config", "c.yaml")["samples"] == 6
    actual = cli.run_model(cli.export(model, "--config", "c.yaml"), {"x": x})
    np.testing.assert_allclose(*actual.values(), abs(x), rtol=1e-2)


def loud_channel(x):
    x[:, 0] = 1000 + 100 * x[:, 0]


def spread_out(x):
    x *= np.exp(normal(len(x), 1, seed=1))


def two_kinds(x):
    x[::4] *= 50


def rare_event(x):
    x[1:] = 0


@pytest.mark.parametrize("shape", [loud_channel, spread_out, two_kinds, rare_event])
def test_what_many_samples_have_is_signal(cli, shape):
    x = normal(64, 16)
    shape(x)
    report = cli.json(
        "inspect", cli.save(two_layers()), "--calibration-data", save(cli, "x.npy", x)
    )
    assert (report["outlier_samples"], report["calibration"]["samples"]) == ([], 64)


def sparse_channels(count, seed):
    """One channel is always loud. Each other one is quiet, but for a rare peak."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 0.02, (count, 256))
    x[:, 0] = random.uniform(0.5, 1, count)
    return np.where(random.uniform(size=x.shape) < 0.01, 1, x).astype(np.float32)


def test_an_automatic_option_must_prove_itself(cli):
    b = Builder(shape=(1, 256, 1, 1))
    first = b.op("Conv", "x", b.constant(np.eye(256, dtype=np.float32)[..., None, None]))
    model = cli.save(b.model(b.op("Conv", b.op("Relu", first), b.floats(16, 256, 1, 1))))
    seen = sparse_channels(24, 0)[..., None, None]
    unseen = sparse_channels(200, 1)[..., None, None]

    def sqnr(*flags):
        data = ("--calibration-data", save(cli, "x.npy", seen))
        return sqnr_in_peer(cli.export(model, *INT8, *data, *flags), model, unseen)

    plain = sqnr("--equalization", "off", "--smoothing", "off")
    assert sqnr("--equalization", "on") < plain - 10
    assert sqnr() > plain - 0.5


def test_profile_holds_a_part_out(cli):
    model, x = cli.save(two_layers()), normal(30, 16)
    data = ("--data", save(cli, "x.npy", x))
    for one_set in (data, (*data, "--calibration-data", "x.npy")):
        report = cli.json("profile", model, *INT8, *one_set, *QUICK, "--save-config", "c.yaml")
        assert (report["calibration"]["samples"], report["samples"]) == (20, 10)
        assert not report["calibrated_on_samples"]

    # The stored calibration knows its samples by their content, in any file and order.
    stored = ("--config", "c.yaml")
    shuffled = cli.json("profile", model, *stored, "--data", save(cli, "y.npy", x[::-1]), *QUICK)
    assert shuffled["samples"] == 10
    assert shuffled["runs"]["target"]["sqnr_db"] == pytest.approx(
        report["runs"]["target"]["sqnr_db"]
    )
    assert cli.json("sensitivity", model, *stored, *data, "--samples", 30)["samples"] == 10
    assert cli.json("sensitivity", model, *data, "--samples", 30)["samples"] == 10


def test_only_unseen_samples_judge(cli):
    model, x = cli.save(two_layers()), normal(30, 16)
    x[20:] *= 2
    options = (*INT8, "--calibration-data", save(cli, "seen.npy", x[:20]))
    options += ("--data", save(cli, "x.npy", x))
    exported = cli.json("export", model, *options, "-o", "out.onnx")["accuracy"]
    expected = pytest.approx(sqnr_in_peer(cli.folder / "out.onnx", model, x[20:]), abs=0.2)

    assert (exported["samples"], exported["sqnr_db"]) == (10, expected)
    assert not exported["calibrated_on_samples"]
    assert cli.json("profile", model, *options, *QUICK)["runs"]["target"]["sqnr_db"] == expected


def test_a_figure_from_seen_samples_says_so(cli):
    model, x = cli.save(two_layers()), normal(12, 16)
    data = ("--data", save(cli, "x.npy", x))
    export = ("export", model, *INT8, *data, "--save-config", "c.yaml", "-o", "out.onnx")
    accuracy = cli.json(*export)["accuracy"]
    expected = sqnr_in_peer(cli.folder / "out.onnx", model, x)
    assert accuracy["sqnr_db"] == pytest.approx(expected, abs=0.2)
    assert accuracy["calibrated_on_samples"]
    assert f"{accuracy['sqnr_db']:.1f} dB against the source" in cli(*export).stdout

    profile = ("profile", model, "--config", "c.yaml", *data, *QUICK)
    assert cli.json(*profile)["calibrated_on_samples"]
    assert "both calibrated and judged" in unwrapped(cli(*profile).stdout)
    assert cli.json("export", model, "--config", "c.yaml", "-o", "out.onnx")["accuracy"] is None


def test_a_model_that_cannot_run_is_still_exported_with_samples(cli):
    b = Builder(shape=(1, 16))
    product = b.op("MatMul", "x", b.floats(16, 16))
    model = cli.save(b.model(b.op("Mystery", product, domain="example.org")))
    data = ("--data", save(cli, "x.npy", normal(4, 16)))
    text = cli("export", model, "--default", "fp16", *data, "-o", "out.onnx").stdout
    assert "not measured" in text
    assert "Mystery" in text


SEARCH = ("--min-sqnr", 30, "--minimize", "size", "-o", "tuned.yaml")


@pytest.mark.parametrize("memory", [(), ("--memory", 1)], ids=["kept", "read-again"])
@pytest.mark.parametrize("loud", [0, 1, 2])
def test_the_verdict_uses_every_sample(cli, memory, loud):
    """Over the three cases, the loud samples are searched on as well as held out."""
    model, x = cli.save(two_layers(1024)), normal(300, 1024)
    x[100 * loud + 50] *= 20
    best = cli.json("tune", model, "--data", save(cli, "x.npy", x), *SEARCH, *memory)["best"]

    assert best["keeps_budget"]
    assert best["searched"]["samples"] + best["held_out"]["samples"] == 300
    assert sqnr_in_peer(cli.export(model, "--config", "tuned.yaml"), model, x) >= 30


def test_a_score_from_calibration_samples_is_never_assured(cli):
    model, x = cli.save(two_layers()), normal(60, 16)
    data = ("--data", save(cli, "x.npy", x))
    cli.export(model, *INT8, *data, "--save-config", "all.yaml")
    cli.export(model, *INT8, "--data", save(cli, "part.npy", x[:30]), "--save-config", "part.yaml")

    for given, calibration in (
        (("--config", "all.yaml"), {"source": "data", "samples": 40}),
        (("--calibration-data", "x.npy"), {"source": "data", "samples": 40}),
        (("--config", "part.yaml"), {"source": "config", "samples": 30}),
    ):
        report = cli.json("tune", model, *data, *given, *SEARCH)
        assert report["calibration"] == calibration
        assert report["best"]["assured"] <= report["best"]["held_out"]["value"]
        assert all(c["assured"] is None for c in report["candidates"] if not c["held_out"])


def test_an_output_of_changing_size_has_one_error_everywhere(cli):
    b = Builder(shape=(1, 64))
    scores = b.op("Reshape", b.op("MatMul", "x", b.floats(64, 256)), b.constant(np.array([-1])))
    b.op("Compress", scores, b.op("Greater", scores, b.constant(np.float32(1))), axis=0, name="y")
    ports = [tensor_info("x", [1, 64])], [tensor_info("y", ["n"])]
    model, x = cli.save(make_model(b.nodes, *ports, b.constants)), normal(24, 64)
    options = (*INT8, "--calibration-data", save(cli, "c.npy", normal(24, 64, seed=1)))
    options += ("--data", save(cli, "x.npy", x))
    exported = cli.json("export", model, *options, "-o", "out.onnx")

    signal = noise = n_resized = 0
    for sample in x:
        paths = (cli.folder / "out.onnx", model)
        actual, expected = (peer.run(path, {"x": sample[None]})["y"] for path in paths)
        n_resized += actual.size != expected.size
        signal += np.sum(expected**2)
        noise += np.sum((expected - (actual if actual.size == expected.size else 0)) ** 2)
    assert 0 < n_resized < len(x)
    assert [
        exported["accuracy"]["sqnr_db"],
        cli.json("profile", model, *options, *QUICK)["runs"]["target"]["sqnr_db"],
        cli.json("sensitivity", model, *options, "--samples", 24)["sqnr_db"],
    ] == pytest.approx([10 * np.log10(signal / noise)] * 3, abs=0.1)
