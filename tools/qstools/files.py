"""Where the tools keep their files, and how they write them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE_ROOT = Path(__file__).resolve().parents[2]
DEFAULT_ZOO = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "quantscope/zoo"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        scratch.replace(path)
