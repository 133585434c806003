"""No files call each other in a circle, as the symbols of their built objects show."""

import collections
import graphlib
import json
import subprocess
from pathlib import Path

import pytest

from harness import BUILD_DIR, ROOT

# Subgraphs make these recurse through several files, and the kernels choose among each other.
EXEMPT = {"core/formats", "core/graph", "core/kernels", "core/quantize", "core/runtime"}
FOLDERS = {p.parent.relative_to(ROOT).as_posix() for p in ROOT.glob("*/*/meson.build")}
LAYERS = sorted(f for f in FOLDERS - EXEMPT if f.startswith(("app/", "core/")))


def list_objects(layer):
    commands = json.loads((BUILD_DIR / "compile_commands.json").read_text(encoding="utf-8"))
    sources = {c["output"]: Path(c["directory"], c["file"]).resolve() for c in commands}
    return {o: s.relative_to(ROOT) for o, s in sources.items() if ROOT / layer in s.parents}


@pytest.mark.parametrize("layer", LAYERS)
def test_files_call_one_way(layer):
    objects = list_objects(layer)
    if layer == "app/ui" and not objects:
        pytest.skip("built without the window")
    listing = subprocess.check_output(["nm", "-APg", *objects], cwd=BUILD_DIR, text=True)
    homes, uses = {}, collections.defaultdict(set)
    for place, symbol, kind, *_ in map(str.split, listing.splitlines()):
        source = str(objects[place.removesuffix(":")])
        if kind == "U":
            uses[source].add(symbol)
        else:
            homes[symbol] = source
    calls = {source: {homes[s] for s in used if s in homes} for source, used in uses.items()}
    assert any(calls.values())
    graphlib.TopologicalSorter(calls).prepare()
