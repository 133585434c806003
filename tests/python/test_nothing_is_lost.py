"""A command that is stopped, or that fills the disk, leaves the old files as they were."""

import resource
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import EXAMPLE_FLOAT, Cli, make_model, tensor_info

OLD = {"out.onnx": b"old model", "out.onnx.data": b"old weights"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def output_folder(cli, files):
    folder = cli.folder / "out"
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def save_endless_model(cli):
    """Its tensors share one megabyte on disk, and an export would write them 20,000 times."""
    size = 1 << 20
    (cli.folder / "w.bin").write_bytes(bytes(size))
    names = [f"w{i}" for i in range(20000)]
    node = helper.make_node("Custom", names, ["y"], domain="org.example")
    model = make_model([node], [], [tensor_info("y", [1])])
    for name in names:
        tensor = model.graph.initializer.add(name=name, dims=[size], data_type=TensorProto.UINT8)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="w.bin")
    return cli.save(model)


@contextmanager
def export_under_way(cli, folder):
    arguments = ("export", save_endless_model(cli), "-o", folder / "out.onnx")
    # A runtime would be sent all of it first.
    with cli.start(*arguments, "--engine", "builtin", stderr=subprocess.PIPE) as process:
        while len(list(folder.iterdir())) < 2 * len(OLD):
            assert process.poll() is None
            time.sleep(0.001)
        yield process


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_export_is_stopped(cli, stop):
    folder = output_folder(cli, OLD)
    with export_under_way(cli, folder) as process:
        process.send_signal(stop)
        assert process.wait() == -stop
    if stop == signal.SIGKILL:
        for path in folder.glob(".quantscope-*"):
            path.unlink()
    assert contents(folder) == OLD


def test_source_is_rewritten_during_the_export(cli):
    folder = output_folder(cli, OLD)
    with export_under_way(cli, folder) as process:
        (cli.folder / "w.bin").write_bytes(b"shorter")
        assert "w.bin” has changed" in process.communicate()[1]
    assert process.returncode == 2
    assert contents(folder) == OLD


def save_with_external_weights(cli):
    onnx.save(
        onnx.load(EXAMPLE_FLOAT),
        cli.folder / "m.onnx",
        save_as_external_data=True,
        location="m.onnx.data",
    )
    return cli.folder / "m.onnx"


def fill_disk():
    """As `ulimit -f` does, whose signal kills a program that does not ignore it."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))


@pytest.mark.parametrize(
    "command",
    [
        "export -o out.onnx",
        "run --data ../d.npy -o out.npz",
        "render -o out.svg",
        "profile --runs 1 --samples 1 --csv out.csv",
        "profile --runs 1 --samples 1 --trace out.json",
        "inspect --calibration-data ../d.npy --save-config out.yaml",
        "inspect --default fp16 --save-glow out.yaml",
    ],
)
def test_full_disk(cli, command):
    name = command.split()[-1]
    old = {name: b"# old\n", f"{name}.data": b"old", "out.calibration.npz": b"old"}
    folder = output_folder(cli, old)
    np.save(cli.folder / "d.npy", np.ones((1, 1, 28, 28), np.float32))
    arguments = (*command.split(), save_with_external_weights(cli))
    result = Cli(cli.program, folder)(*arguments, status=2, preexec_fn=fill_disk)
    assert "Cannot write “out." in result.stderr
    assert contents(folder) == old


def test_export_over_the_source_and_its_weights(cli):
    path = save_with_external_weights(cli)
    expected = onnx.load(cli.export(EXAMPLE_FLOAT, "--default", "fp16"))
    cli("export", path, "--default", "fp16", "-o", path)

    assert set(contents(cli.folder)) == {"exported.onnx", "m.onnx", "m.onnx.data"}
    found = onnx.load(path).graph.initializer
    for ours, theirs in zip(found, expected.graph.initializer, strict=True):
        np.testing.assert_array_equal(numpy_helper.to_array(ours), numpy_helper.to_array(theirs))
