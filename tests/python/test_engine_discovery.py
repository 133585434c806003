"""Which runtime is taken, and where none is ever taken from."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import peer
from engines import MOCK, MockLog, install_mock
from harness import EXAMPLE_FLOAT, EXAMPLE_SAMPLES, identity, load_arrays

PLACES = ["QS_ENGINE_LIBRARY", "VIRTUAL_ENV", "CONDA_PREFIX", "PATH", "LD_LIBRARY_PATH"]
NOWHERE = dict.fromkeys(PLACES, "") | {"PATH": "/nonexistent"}
PACKAGES = Path(ort.__file__).parents[1]


@pytest.fixture
def bare(cli):
    """Skips a test that needs a machine without ONNX Runtime in its system's libraries."""
    cli.save(identity([1, 3]))
    engine = cli.json("profile", "model.onnx", env=NOWHERE)["engine"]
    if engine:
        pytest.skip(f"{engine['library']} is installed")


def taken(cli, env, *options):
    """The library that a command opens, as the dynamic linker tells it."""
    np.save(cli.folder / "x.npy", np.zeros((1, 3), np.float32))
    trace = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(cli.folder / "trace")}
    arguments = ["--data", "x.npy", "-o", "y.npz", "--engine", "ort", *options]
    cli("run", cli.save(identity([1, 3])), *arguments, env=NOWHERE | env | trace)
    opened = set()
    for path in cli.folder.glob("trace.*"):
        lines = path.read_text().splitlines()
        opened |= {line.split("init: ")[1] for line in lines if "calling init: " in line}
        path.unlink()
    (library,) = (Path(path) for path in opened if "libonnxruntime.so" in path)
    return library


def make_python(root):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root], check=True)
    (packages,) = root.glob("lib/python*/site-packages")
    return packages


def test_the_order_of_places(cli):
    libraries = {name: install_mock(cli.folder / f"[{name}]") for name in ["option", *PLACES]}
    env = {name: str(cli.folder / f"[{name}]") for name in PLACES}
    # This Python sees the mock through a .pth file, which only it can know.
    packages = make_python(cli.folder / "python")
    (packages / "more.pth").write_text(f"{libraries['PATH'].parents[2]}\n")
    env["PATH"] = str(cli.folder / "python/bin")
    env["LD_LIBRARY_PATH"] = str(libraries["LD_LIBRARY_PATH"].parent)

    assert taken(cli, env, "--engine-library", "[option]") == libraries["option"]
    for name in PLACES:
        assert taken(cli, env) == libraries[name]
        del env[name]


def test_the_packages_of_the_user(cli):
    python = Path(sys.base_prefix) / "bin/python3"
    env = {"PATH": str(python.parent), "HOME": str(cli.folder), "PYTHONUSERBASE": ""}
    site = subprocess.check_output([python, "-m", "site", "--user-site"], env=env, text=True)
    library = Path(site.strip()) / "onnxruntime/capi/libonnxruntime.so.1.99.0"
    library.parent.mkdir(parents=True)
    shutil.copy(MOCK, library)
    assert taken(cli, env) == library


@pytest.mark.parametrize("depth", range(4))
def test_any_folder_above_a_library_names_it(cli, depth):
    library = install_mock(cli.folder / "environment")
    assert taken(cli, {}, "--engine-library", [library, *library.parents][depth]) == library


@pytest.mark.parametrize(
    "env",
    [
        {"PATH": ":.:bin", "LD_LIBRARY_PATH": ":.:lib"},
        {"VIRTUAL_ENV": ".", "CONDA_PREFIX": "."},
        {"QS_ENGINE_LIBRARY": "libonnxruntime.so"},
        {"QS_ENGINE_LIBRARY": "."},
        {"PATH": "PYTHON", "PYTHONPATH": ".:lib/python3.11/site-packages", "PYTHONUSERBASE": "."},
    ],
    ids=["entries", "environments", "file", "folder", "python"],
)
def test_nothing_is_taken_from_the_current_folder(cli, bare, env):
    folder = cli.folder
    make_python(folder / "python")
    shutil.copytree(install_mock(folder).parents[1], folder / "onnxruntime")
    (folder / "bin").mkdir()
    for name in ("libonnxruntime.so", "libonnxruntime.so.1", "lib/libonnxruntime.so"):
        shutil.copy(MOCK, folder / name)
    for name in ("python3", "bin/python3", "quantscope-engine", "env"):
        (folder / name).write_text(f"#!/bin/sh\necho {name} >>{folder}/log\n")
        (folder / name).chmod(0o755)
    for name in ("json", "site", "sitecustomize", "os"):
        (folder / f"{name}.py").write_text(f"open('{folder}/log', 'a').write('{name}')")

    env = NOWHERE | env | {"MOCK_LOG": str(folder / "log")}
    env["PATH"] = env["PATH"].replace("PYTHON", str(folder / "python/bin"))
    assert cli.json("profile", "model.onnx", env=env)["engine"] is None
    for command in ("env", "/usr/bin/env"):
        cli("profile", "model.onnx", "--engine-via", command, env=env, status=2)
    assert MockLog(folder / "log").rows() == []


def advice(cli, env, *options):
    model = cli.save(identity([1, 3]))
    assert cli.json("profile", model, *options, env=env)["engine"] is None
    words = " ".join(cli("profile", model, *options, env=env).stdout.split())
    assert "own kernels, not from ONNX Runtime" in words
    return words


def test_without_a_runtime(cli, bare):
    assert "pip install onnxruntime" in advice(cli, NOWHERE)
    result = cli("profile", "model.onnx", "--engine", "ort", env=NOWHERE, status=2)
    assert "ONNX Runtime was not found" in result.stderr


def test_a_package_without_a_library(cli, bare):
    install_mock(cli.folder / "old").unlink()
    assert "before 1.19" in advice(cli, NOWHERE | {"VIRTUAL_ENV": str(cli.folder / "old")})


def test_a_runtime_that_crashes_unasked(cli):
    words = advice(cli, {"QS_ENGINE_LIBRARY": str(MOCK), "MOCK_OPEN": "crash"})
    assert "libmock-runtime.so" in words
    assert "last words" in words


def test_a_target_for_another_processor(cli):
    other = "ort-arm64" if platform.machine() == "x86_64" else "ort-x64"
    assert "--engine-via" in advice(cli, {}, "--target", other)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--engine-library", "missing.so"], "missing.so” does not exist"),
        (["--engine-library", "model.onnx"], "Cannot open"),
        (["--engine-library", "."], "holds no library of ONNX Runtime"),
        (["--engine-library", ""], "is empty"),
        (["--engine", "openvino", "--engine-library", MOCK], "no function ov_"),
        (["--engine", "builtin", "--engine-via", "env"], "takes no"),
        (["--engine", "openvino", "--engine-provider", "CPU"], "Only ONNX Runtime"),
        (["--engine-provider", "Abacus"], "does not have that provider"),
        (["--engine-provider", "Abacus:beads"], "NAME:KEY=VALUE"),
        (["--engine-provider", "Abacus:library=/nonexistent.so"], "nonexistent.so"),
    ],
)
def test_what_was_asked_for_and_cannot_be_had(cli, options, expected):
    assert expected in cli.error("profile", cli.save(identity([1, 3])), *options)


@pytest.mark.parametrize("pattern", ["libopenvino_c.so*", "libopenvino.so*"])
def test_a_library_of_openvino_means_openvino(cli, pattern):
    (library,) = PACKAGES.glob(f"openvino/libs/{pattern}")
    engine = cli.json("profile", cli.save(identity([1, 3])), "--engine-library", library)["engine"]
    assert engine["name"] == "openvino"
    assert list(PACKAGES.glob(f"openvino-{engine['version']}.dist-info"))


@pytest.mark.parametrize(
    "options",
    [["ort"], ["ort", "--engine-provider", "cpu"], ["openvino"]],
    ids=["ort", "provider", "openvino"],
)
def test_external_weights_arrive(cli, options):
    onnx.save(onnx.load(EXAMPLE_FLOAT), cli.folder / "m.onnx", save_as_external_data=True)
    assert (cli.folder / "m.onnx").stat().st_size < EXAMPLE_FLOAT.stat().st_size / 2
    name = onnx.load(EXAMPLE_FLOAT).graph.input[0].name
    feeds = {name: next(iter(load_arrays(EXAMPLE_SAMPLES).values()))[:1].astype(np.float32)}
    (output,) = cli.run_model(cli.folder / "m.onnx", feeds, "--engine", *options).values()
    (expected,) = peer.run(EXAMPLE_FLOAT, feeds).values()
    np.testing.assert_allclose(output, expected, atol=1e-4)
