"""However our tests and tools are started, ONNX Runtime finds its telemetry switched off."""

import os
import subprocess
import sys

import pytest

from harness import ROOT

SWITCH = "ORT_DISABLE_TELEMETRY"
# It stands in for ONNX Runtime, so that a failing test uploads nothing either.
SPY = f"""import os
with open(os.environ["SPY_FILE"], "w") as file:
    file.write(os.environ.get("{SWITCH}", "unset"))
os._exit(0)
"""


def environment(**more):
    kept = {k: v for k, v in os.environ.items() if k != SWITCH and not k.startswith("PYTEST_")}
    return kept | more


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "qstools.peer"],
        ["-m", "qstools.bench"],
        ["-m", "qstools.bench.ort_debugger"],
        ["-m", "pytest", "--collect-only", "tests/python/test_wild.py"],
    ],
    ids=lambda arguments: arguments[1],
)
def test_python_sets_it_before_the_import(tmp_path, arguments):
    (tmp_path / "onnxruntime.py").write_text(SPY)
    seen = tmp_path / "seen"
    env = environment(PYTHONPATH=f"{tmp_path}:{ROOT / 'tools'}", SPY_FILE=str(seen))
    subprocess.run([sys.executable, *arguments], cwd=ROOT, env=env, check=True)
    assert seen.read_text() == "1"


def test_every_script_passes_it_on():
    scripts = [ROOT / ".ci/run", *(path for path in (ROOT / "tools").iterdir() if path.is_file())]
    assert [path.name for path in scripts if 'lib/setup.sh"\n' not in path.read_text()] == []
    command = ["bash", "-c", f"source tools/lib/setup.sh; printenv {SWITCH}"]
    assert subprocess.check_output(command, cwd=ROOT, env=environment()) == b"1\n"
