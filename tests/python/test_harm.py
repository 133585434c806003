"""With samples, findings rank by what they leave of the outputs, and a lost signal is located."""

import numpy as np
import pytest

import peer
from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, EXAMPLE_SAMPLES
from qdq import Builder

U8 = np.uint8
ROWS = (1, 64, 4)


def inspect(cli, model, x, *options, **checks):
    np.savez(cli.folder / "d.npz", x=x)
    arguments = ("inspect", cli.save(model), "--data", "d.npz", "--target", "ort-x64", *options)
    return cli.json(*arguments, **checks)["findings"]


def with_code(findings, code):
    return [finding for finding in findings if finding["code"] == code]


def chain(*scales):
    """Rounds the result of each node to its scale, if it has one."""
    b = Builder()
    value = "x"
    for index, scale in enumerate(scales):
        value = b.op("Neg", value, name=f"node{index}")
        value = b.pair(value, U8, scale) if scale else value
    return b.model(b.op("Neg", value, name="y"))


@pytest.mark.parametrize("has_reference", [False, True])
@pytest.mark.parametrize("coarse", [0, 2, 4])
def test_a_lost_signal_is_an_error_at_its_node(cli, coarse, has_reference):
    x = Builder().feeds()["x"]
    model = chain(*(3 if index == coarse else 0.04 for index in range(5)))
    options = ("--reference", cli.save(chain(*[None] * 5), "float.onnx")) * has_reference
    first = inspect(cli, model, x, *options, "--fail-on", "error", status=1)[0]
    assert (first["code"], first["severity"]) == ("signal-lost", "error")
    assert first["nodes"] == [f"node{coarse}"]
    expected = peer.sqnr(peer.run(model, {"x": x})["y"], x)
    assert first["harm_sqnr_db"] == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(("scale", "severities"), [(1.4, ["warning"]), (0.5, [])])
def test_a_weak_signal_is_a_warning(cli, scale, severities):
    """Rounding leaves 10 log(12 / scale²) of unit noise: 7.9 dB and 16.8 dB."""
    found = inspect(cli, chain(scale), Builder().feeds()["x"], "--fail-on", "error")
    assert [f["severity"] for f in with_code(found, "signal-lost")] == severities


def test_a_noisy_node_behind_the_loss_is_not_blamed(cli):
    b = Builder()
    lost = b.pair(b.op("Neg", "x", name="cause"), U8, 3)
    harmless = b.pair(b.op("Mul", lost, b.constant(np.float32(1e-3)), name="noisier"), U8, 1)
    model = b.model(b.op("Add", b.op("Neg", lost), b.op("Neg", harmless)))
    (found,) = with_code(inspect(cli, model, b.feeds()["x"]), "signal-lost")
    assert found["nodes"] == ["cause"]


def test_a_reference_shows_what_the_weights_lose(cli):
    def model(weights):
        b = Builder(shape=(1, 2))
        return b.model(b.op("MatMul", b.pair("x", U8), weights(b), name="y"))

    exact = np.float32([[0.4, 0.3], [0.4, 0.6]])
    rounded = model(lambda b: b.dequantized(np.round(exact).astype(np.int8), 1))
    b = Builder(shape=(1, 2))
    reference = cli.save(b.model(b.op("MatMul", "x", b.constant(exact), name="y")), "float.onnx")
    x = np.float32([[2, 1]])
    assert with_code(inspect(cli, rounded, x), "signal-lost") == []
    (found,) = with_code(inspect(cli, rounded, x, "--reference", reference), "signal-lost")
    assert found["nodes"] == ["y"]


def detector(b, score_scale=None, joint_scale=None, axis=2):
    boxes = b.op("Mul", "x", b.constant(np.float32(100)))
    scores = b.op("Sigmoid", "x", name="scores")
    scores = b.pair(scores, U8, score_scale, 0) if score_scale else scores
    joined = b.op("Concat", boxes, scores, axis=axis, name="joined")
    return b.pair(joined, U8, joint_scale) if joint_scale else joined


def test_erased_scores_outrank_a_saturation(cli):
    b = Builder(shape=ROWS)
    weights = b.dequantized(np.full((4, 4), 100, np.int8), 0.01)
    product = b.pair(b.op("MatMul", b.pair("x", U8), weights), U8, 0.1)
    model = b.model(detector(b, joint_scale=2.5), product)
    first, *others = inspect(cli, model, b.feeds()["x"])
    assert (first["code"], first["severity"]) == ("concat-ranges", "error")
    assert first["harm_sqnr_db"] == pytest.approx(0, abs=0.01)
    assert [f["code"] for f in others if f["severity"] == "error"] == ["avx2-saturation"]
    assert others[0]["harm_sqnr_db"] > 0


@pytest.mark.parametrize(("shape", "axis"), [(ROWS, 2), ((1, 4, 64), 1)])
def test_boxes_do_not_hide_lost_scores(cli, shape, axis):
    b = Builder(shape=shape)
    model, x = b.model(detector(b, score_scale=2.5, axis=axis)), b.feeds()["x"]
    exact = np.concatenate([100 * x, 1 / (1 + np.exp(-x))], axis)
    assert peer.sqnr(peer.run(model, {"x": x})["joined"], exact) > 40
    first = inspect(cli, model, x)[0]
    assert (first["code"], first["severity"], first["nodes"]) == (
        "signal-lost",
        "error",
        ["scores"],
    )


def test_a_concat_ahead_of_a_layer_is_a_warning_with_its_harm(cli):
    b = Builder(shape=ROWS)
    model = b.model(b.op("MatMul", detector(b, joint_scale=2.5), b.floats(8, 3), name="y"))
    x = b.feeds()["x"]
    (found,) = with_code(inspect(cli, model, x), "concat-ranges")
    repaired = cli.export(model, "--accept", "float", "--data", "d.npz")
    expected = peer.sqnr(peer.run(model, {"x": x})["y"], peer.run(repaired, {"x": x})["y"])
    assert found["severity"] == "warning"
    assert found["harm_sqnr_db"] == pytest.approx(expected, abs=0.5)


def test_absent_things_and_reordered_picks_are_no_loss(cli):
    b = Builder(shape=(1, 200))
    absent = b.pair(b.op("Sigmoid", b.op("Sub", "x", b.constant(np.float32(12)))), U8, 1 / 255, 0)
    k = b.constant(np.array([50]))
    b.op("TopK", b.pair("x", U8, 0.2), k, name="best")
    b.nodes[-1].output.append("places")
    picked = b.op("Gather", b.floats(200), "places")
    assert with_code(inspect(cli, b.model(absent, picked), b.feeds()["x"]), "signal-lost") == []


def test_a_profile_shows_the_loss(cli):
    np.savez(cli.folder / "d.npz", **Builder().feeds())
    arguments = ("profile", cli.save(chain(0.04, 3)), "--data", "d.npz", "--runs", 1)
    assert cli.json(*arguments)["findings"][0]["code"] == "signal-lost"
    assert "It is lost at the Neg “node1”" in " ".join(cli(*arguments).stdout.split())


def test_the_example_keeps_its_signal(cli):
    options = ("--data", EXAMPLE_SAMPLES, "--reference", EXAMPLE_FLOAT)
    assert with_code(cli.json("inspect", EXAMPLE_QDQ, *options)["findings"], "signal-lost") == []
