import os
from pathlib import Path

import pytest

# ONNX Runtime uploads usage data unless this is set before it is loaded.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
pytest.register_assert_rewrite("engines", "harness", "saturating")

from harness import BUILD_DIR, WILD_DIR, Cli  # noqa: E402


@pytest.fixture(scope="session")
def cli_program() -> Path:
    program = BUILD_DIR / "app/cli/quantscope-cli"
    if not program.exists():
        pytest.fail(f"{program} is missing: build it, or set QS_BUILD_DIR", pytrace=False)
    return program


@pytest.fixture
def cli(cli_program: Path, tmp_path: Path) -> Cli:
    return Cli(cli_program, tmp_path)


@pytest.fixture(scope="session")
def wild() -> Path:
    """The folder of public models."""
    if not WILD_DIR.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{WILD_DIR} is missing: set QS_WILD_DIR")
    return WILD_DIR
