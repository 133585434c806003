"""NaN and infinity in a reference or a calibration: never exact, kept or ruinous in silence."""

import csv

import numpy as np
import pytest
from onnx import helper

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_SAMPLES, load_arrays, make_model, tensor_info

F32 = np.float32
WIDTH = 16
INT8 = ("--default", "int8")
DATA = ("--data", "d.npy")
# With a calibration that has seen them all, no sample is held out.
ALL_DATA = (*DATA, "--calibration-data", "copy.npy")
WEIGHTS = np.random.default_rng(0).uniform(0.1, 1, (WIDTH, WIDTH)).astype(F32)
node = helper.make_node


def model_of(nodes, outputs=("y",), inputs=("x",), rows=1, **constants):
    ports = [[tensor_info(name, [1, rows, WIDTH]) for name in names] for names in (inputs, outputs)]
    return make_model(nodes, *ports, {"w": WEIGHTS, **constants})


def rooted(outputs=("y",), rows=1):
    """A row of `y` is NaN where that of `x` is negative. `copy` is always exact."""
    nodes = [
        node("MatMul", ["x", "w"], ["product"]),
        node("Sqrt", ["product"], ["root"]),
        node("MatMul", ["root", "w"], ["y"]),
        node("Neg", ["x"], ["copy"]),
    ]
    return model_of(nodes, outputs, rows=rows)


def save_samples(cli, negative, count=12, rows=1):
    x = np.random.default_rng(1).uniform(0.1, 1, (count, rows, WIDTH)).astype(F32)
    x[negative] *= -1
    for name in ("d.npy", "copy.npy"):
        np.save(cli.folder / name, x)
    return x


def unwrapped(text):
    return " ".join(text.split())


@pytest.mark.parametrize("outputs", [("y",), ("copy", "y")])
def test_profile_with_nothing_to_compare(cli, outputs):
    save_samples(cli, slice(None))
    arguments = ("profile", cli.save(rooted(outputs)), *INT8, *ALL_DATA, "--runs", 1)
    report = cli.json(*arguments, "--csv", "nodes.csv")

    assert report["uncompared"] == [{"output": "y", "samples": 12, "first": 0}]
    for run in report["runs"].values():
        assert (run["sqnr_db"], run["overflow"], run["measured"]) == (None, False, False)
    with (cli.folder / "nodes.csv").open() as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert 20 < float(rows["product"]["sqnr_db"]) < 80
    for name in ("root", "y"):
        assert [rows[name][key] for key in ("sqnr_db", "local_sqnr_db", "measured_at")] == [""] * 3

    text = unwrapped(cli(*arguments).stdout)
    assert "“y” is not compared on 12 of 12 samples" in text
    assert "exact" not in text.replace("exact copy", "")


def test_profile_measures_the_other_samples(cli):
    x = save_samples(cli, [5, 9])
    model = cli.save(rooted())
    report = cli.json("profile", model, *INT8, *ALL_DATA, "--runs", 1)

    good = np.delete(x, [5, 9], axis=0)
    exported = cli.export(model, *INT8, *DATA)
    expected = peer.sqnr(peer.run_each(exported, "x", good), np.sqrt(good @ WEIGHTS) @ WEIGHTS)
    assert report["uncompared"] == [{"output": "y", "samples": 2, "first": 5}]
    assert report["runs"]["unfused"]["sqnr_db"] == pytest.approx(expected, abs=0.5)
    assert report["runs"]["unfused"]["measured"]


@pytest.mark.parametrize(
    "command",
    [
        ("sensitivity", *ALL_DATA[2:]),
        ("tune", "--min-sqnr", 10, "--minimize", "size", "-o", "out.yaml"),
        ("tune", "--min-agreement", 50, "--minimize", "size", "-o", "out.yaml"),
    ],
    ids=["sensitivity", "sqnr", "agreement"],
)
def test_search_refuses_a_sample_with_nothing_to_compare(cli, command):
    save_samples(cli, [5])
    message = cli.error(command[0], cli.save(rooted(("copy", "y"))), *DATA, *command[1:])
    assert "sample 5 (counted from 0) of “d.npy”" in unwrapped(message)
    assert "“y”" in message
    assert not (cli.folder / "out.yaml").exists()


@pytest.mark.parametrize("lowest", [-np.inf, np.finfo(F32).min])
def test_masked_logits_are_judged_by_the_others(cli, lowest):
    x = save_samples(cli, [])
    hidden = np.arange(WIDTH) % 4 == 0
    nodes = [
        node("MatMul", ["x", "w"], ["scores"]),
        node("Where", ["hidden", "low", "scores"], ["y"]),
    ]
    model = cli.save(model_of(nodes, hidden=hidden, low=F32(lowest)))
    actual = peer.run_each(cli.export(model, *INT8, *DATA), "x", x)
    expected = pytest.approx(peer.sqnr(actual[..., ~hidden], (x @ WEIGHTS)[..., ~hidden]), abs=0.5)

    report = cli.json("profile", model, *INT8, *DATA, "--runs", 1)
    assert (report["runs"]["target"]["sqnr_db"], report["uncompared"]) == (expected, [])
    assert cli.json("sensitivity", model, *DATA, "--samples", 12)["sqnr_db"] == expected
    tuned = cli.json("tune", model, *DATA, "--min-sqnr", 20, "--minimize", "size", "-o", "out.yaml")
    assert tuned["best"]["keeps_budget"]
    assert tuned["best"]["layers"]["fp32"] == 0


def test_rows_of_nan_do_not_count_as_agreement(cli):
    """The reference has the opposite sign, so no row that holds numbers agrees."""
    save_samples(cli, (slice(None), slice(1, None)), rows=4)
    reference = rooted(rows=4)
    reference.graph.node[2].output[0] = "positive"
    reference.graph.node.append(node("Neg", ["positive"], ["y"]))
    options = ("--reference", cli.save(reference, "reference.onnx"), "--min-agreement", 50)

    report = cli.json("tune", cli.save(rooted(rows=4)), *DATA, *options, "-o", "o.yaml", status=1)
    assert report["best"]["searched"]["value"] == 0


def test_saturation_behind_an_output_of_nan(cli):
    nodes = [
        node("MatMulInteger", ["x", "w"], ["sum"]),
        node("Cast", ["sum"], ["real"], to=1),
        node("Neg", ["real"], ["negative"]),
        node("Sqrt", ["negative"], ["y"]),
    ]
    ports = [tensor_info("x", [1, 2], np.uint8)], [tensor_info("y", [1, 1])]
    model = cli.save(make_model(nodes, *ports, {"w": np.int8([[127], [127]])}))
    np.save(cli.folder / "d.npy", np.uint8([[255, 255]]))

    findings = cli.json("inspect", model, "--target", "ort-x64", *DATA)["findings"]
    [finding] = [f for f in findings if f["code"] == "avx2-saturation"]
    assert finding["saturation"]["largest_error"] == 2 * 255 * 127 - 32767
    assert not finding["saturation"]["output_measured"]
    assert "stays the same" not in finding["message"]
    assert "sample 0 (counted from 0) of “d.npy”, the reference" in finding["message"]


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
@pytest.mark.parametrize(
    "command",
    [
        ("export", *INT8, "-o", "out"),
        ("profile", *INT8),
        ("sensitivity",),
        ("tune", "--min-sqnr", 20, "-o", "out"),
    ],
    ids=lambda command: command[0],
)
def test_calibration_refuses_an_infinity_that_reaches_a_layer(cli, command, infinity):
    images = load_arrays(EXAMPLE_SAMPLES)["image"][:12].astype(F32)
    images[7, 0, 3, 5] = infinity
    np.save(cli.folder / "d.npy", images)

    message = unwrapped(cli.error(command[0], EXAMPLE_FLOAT, *DATA, *command[1:]))
    assert "Cannot calibrate on sample 7 (counted from 0) of “d.npy”: “image”" in message
    assert not (cli.folder / "out").exists()


def test_calibration_names_an_infinity_that_the_model_makes(cli):
    x = save_samples(cli, [])
    x[3, 0, 2] = 0
    np.save(cli.folder / "d.npy", x)
    model = model_of([node("Log", ["x"], ["log"]), node("MatMul", ["log", "w"], ["y"])])

    message = unwrapped(cli.error("export", cli.save(model), *INT8, *DATA, "-o", "out"))
    assert "sample 3 (counted from 0) of “d.npy”: “log”" in message


@pytest.mark.parametrize(("infinity", "severity"), [(-np.inf, "note"), (np.inf, "warning")])
def test_infinite_mask_stays_in_float(cli, infinity, severity):
    x = save_samples(cli, [])
    mask = np.where(np.arange(WIDTH) % 4 == 0, infinity, np.zeros_like(x)).astype(F32)
    np.savez(cli.folder / "d.npz", x=x, mask=mask)
    nodes = [
        node("MatMul", ["x", "w"], ["scores"]),
        node("Add", ["scores", "mask"], ["masked"]),
        node("Mul", ["masked", "sign"], ["signed"]),
        node("Softmax", ["signed"], ["shares"]),
        node("MatMul", ["shares", "w"], ["y"]),
    ]
    model = cli.save(model_of(nodes, inputs=("x", "mask"), sign=F32(-np.sign(infinity))))
    (cli.folder / "c.yaml").write_text(
        "version: 1\ndefault: int8\nrules:\n  - op: Add\n    precision: int8\n"
    )

    report = cli.json("export", model, "--config", "c.yaml", "--data", "d.npz", "-o", "out.onnx")
    kept = [f for f in report["findings"] if f["code"] == "kept-float" and "masked" in f["nodes"]]
    assert [f["severity"] for f in kept] == [severity]
    assert report["layers"]["int8"] == 2
    feeds = {"x": x[:1], "mask": mask[:1]}
    assert (
        peer.sqnr(peer.run(cli.folder / "out.onnx", feeds)["y"], peer.run(model, feeds)["y"]) > 30
    )
