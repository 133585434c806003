"""What the Python tests share: paths, small models, and a way to run the command line."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = ROOT / os.environ.get("QS_BUILD_DIR", "build")
WILD_DIR = ROOT / os.environ.get("QS_WILD_DIR", "../shared/wild")

EXAMPLE_FLOAT = ROOT / "data/example/fashion.fp32.onnx"
EXAMPLE_QDQ = ROOT / "data/example/fashion.qdq-s8.onnx"
EXAMPLE_SAMPLES = ROOT / "data/example/fashion.samples.npz"
EXAMPLE_LABELS = ROOT / "data/example/fashion.labels.npy"

# The runtimes that a command finds are those that the tests import, whatever else is installed.
# The tests keep every core busy by themselves.
CLI_VARIABLES = {
    "G_DEBUG": "fatal-warnings",
    "LANGUAGE": "en",
    "QS_ENGINE_LIBRARY": sys.prefix,
    "QS_JOBS": "1",
}

Argument = str | int | Path
Arrays = Mapping[str, np.ndarray]
Dims = Sequence[int | str | None]
Environment = Mapping[str, str] | None


def wild_names(pattern: str = "*.onnx") -> list[str]:
    """The public models, as parameters for a test that takes the `wild` fixture.

    Without them there is still one parameter, so that the fixture gets to skip or fail.
    """
    return sorted(path.name for path in WILD_DIR.glob(pattern)) or [pattern]


def anchor_of(heading: str) -> str:
    """What a link to a heading of the docs has behind its #."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def tensor_info(name: str, dims: Dims | None, dtype: Any = np.float32) -> onnx.ValueInfoProto:
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, code, dims)


def make_model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    constants: Arrays | None = None,
    opset: int = 17,
) -> onnx.ModelProto:
    initializers = [numpy_helper.from_array(a, name) for name, a in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", opset)]
    ir_version = max(4, helper.find_min_ir_version_for(opsets))
    opsets += [helper.make_opsetid(d, 1) for d in sorted({node.domain for node in nodes} - {""})]
    return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def identity(dims: Dims, dtype: Any = np.float32) -> onnx.ModelProto:
    node = helper.make_node("Identity", ["x"], ["y"])
    return make_model([node], [tensor_info("x", dims, dtype)], [tensor_info("y", dims, dtype)])


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)


def _reject_constant(name: str) -> None:
    pytest.fail(f"{name} is not JSON")


def _heed_interrupts() -> None:
    """For a child process, which would ignore them if the tests run in the background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@dataclass(frozen=True)
class Cli:
    """Runs quantscope-cli in a test's own folder."""

    program: Path
    folder: Path

    def _process(self, arguments: Sequence[Argument], env: Environment) -> dict[str, Any]:
        return {
            "args": [self.program, *map(str, arguments)],
            "cwd": self.folder,
            "env": {**os.environ, **CLI_VARIABLES, **(env or {})},
            "encoding": "utf-8",
        }

    def start(
        self, *arguments: Argument, env: Environment = None, **streams: Any
    ) -> subprocess.Popen[str]:
        """For a test that interrupts the command."""
        process = self._process(arguments, env)
        return subprocess.Popen(**process, preexec_fn=_heed_interrupts, **streams)

    def __call__(
        self, *arguments: Argument, status: int | None = 0, env: Environment = None, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Checks the exit status, unless `status` is None, and that all output is UTF-8."""
        process = self._process(arguments, env)
        result = subprocess.run(**process, capture_output=True, timeout=600, check=False, **options)
        assert result.returncode in ((0, 1, 2) if status is None else (status,)), result.stderr
        return result

    def json(self, *arguments: Argument, **options: Any) -> Any:
        output = self(*arguments, "--json", **options).stdout
        return json.loads(output, parse_constant=_reject_constant)

    def error(self, *arguments: Argument) -> str:
        """Expects bad usage or input, and returns the message."""
        result = self(*arguments, status=2)
        assert result.stdout == ""
        return result.stderr

    def save(self, model: onnx.ModelProto | Path, name: str = "model.onnx") -> Path:
        """Returns the model's path, after saving it if it has none."""
        if isinstance(model, Path):
            return model
        onnx.save(model, self.folder / name)
        return self.folder / name

    def run_model(
        self,
        model: onnx.ModelProto | Path,
        data: Arrays | Path,
        *options: Argument,
        env: Environment = None,
    ) -> dict[str, np.ndarray]:
        """Returns the outputs, by name."""
        if not isinstance(data, Path):
            np.savez(self.folder / "inputs.npz", **data)
            data = self.folder / "inputs.npz"
        self("run", self.save(model), "--data", data, "-o", "outputs.npz", *options, env=env)
        return load_arrays(self.folder / "outputs.npz")

    def run_sample(
        self, model: onnx.ModelProto | Path, feeds: Mapping[str, Any], *options: Argument
    ) -> dict[str, np.ndarray]:
        """The same for exactly one sample, whatever its first axis is."""
        if all(np.ndim(feed) == 0 for feed in feeds.values()):
            return self.run_model(model, feeds, *options)
        stacked = {name: np.asarray(feed)[None] for name, feed in feeds.items()}
        return {name: y[0] for name, y in self.run_model(model, stacked, *options).items()}

    def export(
        self, model: onnx.ModelProto | Path, *options: Argument, name: str = "exported.onnx"
    ) -> Path:
        self("export", self.save(model), "-o", name, *options)
        return self.folder / name
