"""ONNX Runtime on its AVX2 kernels, which saturate, in a child process on any x86 CPU.

The child imports little, since an emulator is slow at that.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import onnxruntime as ort

TOOLS = Path(__file__).resolve().parents[1]
Result = TypeVar("Result")


def run(model: bytes | Path, samples: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The outputs of a default session, joined along their first axis."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = ort.InferenceSession(model, options)
    results = [session.run(None, feeds) for feeds in samples]
    return {
        output.name: np.concatenate([result[index] for result in results])
        for index, output in enumerate(session.get_outputs())
    }


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[bytes]
    is_emulated: bool
    """If so, its times mean nothing."""

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Calls a function that the child can import from qstools."""
        assert self.process.stdin
        assert self.process.stdout
        pickle.dump((function, arguments), self.process.stdin)
        self.process.stdin.flush()
        result: Result
        result, failure = pickle.load(self.process.stdout)
        if failure:
            raise RuntimeError(failure)
        return result


def _find_launcher(scratch: Path) -> list[str]:
    """Prefers the shim, which runs at full speed. QS_WITHOUT_VNNI=qemu asks for the emulator."""
    if os.environ.get("QS_WITHOUT_VNNI") != "qemu":
        flags = Path("/proc/cpuinfo").read_text(encoding="utf-8").split()
        if "avx2" in flags and not any("vnni" in flag for flag in flags):
            return []
        shim = scratch / "without-vnni.so"
        source = TOOLS / "lib/without-vnni.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", shim, source], check=True)
        preload = ["env", f"LD_PRELOAD={shim}"]
        trial = subprocess.run([*preload, "true"], capture_output=True, check=False)
        if "avx2" in flags and trial.returncode == 0:
            return preload
    return ["qemu-x86_64", "-cpu", "Haswell-noTSX,check=off"]


@contextmanager
def start() -> Iterator[Child]:
    with TemporaryDirectory() as scratch:
        launcher = _find_launcher(Path(scratch))
        command = [*launcher, sys.executable, "-m", __name__]
        env = {**os.environ, "PYTHONPATH": str(TOOLS), "ORT_DISABLE_TELEMETRY": "1"}
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env) as process:
            yield Child(process, is_emulated="qemu-x86_64" in launcher)


def _serve() -> None:
    while True:
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        answer: tuple[Any, str | None]
        try:
            answer = function(*arguments), None
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            answer = None, repr(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
