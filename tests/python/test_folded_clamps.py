"""A node that leaves INT8 gets back the Clip that the peer's quantizer folded into its Q."""

import numpy as np
import pytest

import peer
from configs import ops
from qdq import Builder


def quantize(cli, bounds, name="hidden", form="QDQ"):
    """Returns the float model, the quantized one, and the samples that are in samples.npz."""
    b = Builder(shape=(1, 4, 16, 16))
    x = b.op("Conv", "x", b.floats(8, 4, 1, 1, deviation=1))
    if bounds:
        limits = ["" if bound is None else b.constant(np.float32(bound)) for bound in bounds]
        x = b.op("Clip", x, *limits, name=name)
    model = cli.save(b.model(b.op("Conv", x, b.floats(4, 8, 1, 1), name="y")), "float.onnx")
    feeds = b.feeds()
    np.savez(cli.folder / "samples.npz", **feeds)
    path = peer.quantize(model, feeds, form=form)
    assert "Clip" not in ops(path)
    return model, path, feeds


def sqnr_in_float(cli, model, quantized, feeds, *options):
    path = cli.export(quantized, "--default", "fp32", *options)
    return peer.sqnr(peer.run(path, feeds)["y"], peer.run(model, feeds)["y"])


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize(
    "bounds", [(-0.31416, 1.27183), (-0.41421, None), (0, 100), (0.5, 2), None]
)
def test_the_reference_gives_the_bounds(cli, bounds, form):
    model, quantized, feeds = quantize(cli, bounds, form=form)
    larger = {"x": 30 * feeds["x"]}
    assert sqnr_in_float(cli, model, quantized, larger, "--reference", model) > 80


@pytest.mark.parametrize(
    ("bounds", "name", "options"),
    [
        ((-0.5, 0.5), "hidden", ()),
        ((-0.3, 1.25), "hidden", ()),
        ((0, 2.5), "hidden", ()),
        ((-0.31416, 1.27183), "/block/Clip_output_0", ()),
        ((-0.31416, 1.27183), "hidden", ("--calibration-data", "samples.npz")),
        ((-0.41421, None), "hidden", ("--calibration-data", "samples.npz")),
    ],
)
def test_without_one_the_file_or_samples_show_a_clip(cli, bounds, name, options):
    model, quantized, feeds = quantize(cli, bounds, name)
    in_int8 = peer.sqnr(peer.run(quantized, feeds)["y"], peer.run(model, feeds)["y"])
    assert sqnr_in_float(cli, model, quantized, feeds, *options) > in_int8


def test_no_clip_is_made_up(cli):
    _, quantized, _ = quantize(cli, None)
    path = cli.export(quantized, "--default", "fp32", "--calibration-data", "samples.npz")
    assert ops(path) == ["Conv", "Conv"]
