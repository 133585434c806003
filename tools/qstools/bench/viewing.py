"""How the window, `inspect` and `render` scale, beside Netron and Graphviz."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from qstools.bench.harness import Bench, Command, print_heading, print_row, run_command, set_up
from qstools.bench.netron_peer import time_netron

LIMIT_SECONDS = {1_000: 0.5, 10_000: 1.0, 100_000: 5.0}
LIMIT_MEGABYTES = 1000
LIMIT_FRAME_MS = 8
LIMIT_TURN_MS = 100
PATIENCE_SECONDS = 20
WIDTH = 8

# An operator, its output, and its inputs. "x" is the block's input; capitals are shared.
BLOCK = """
    LayerNormalization norm1 x B B
    MatMul attention/q norm1 W
    MatMul attention/k norm1 W
    MatMul attention/v norm1 W
    Transpose attention/kt attention/k
    MatMul attention/scores attention/q attention/kt
    Add attention/masked attention/scores MASK
    Softmax attention/weights attention/masked
    MatMul attention/mixed attention/weights attention/v
    MatMul attention/out attention/mixed W
    Add attention/biased attention/out B
    Add sum1 attention/biased x
    LayerNormalization norm2 sum1 B B
    MatMul mlp/up norm2 W
    Add mlp/biased mlp/up B
    Sigmoid mlp/gate mlp/biased
    Mul mlp/gated mlp/biased mlp/gate
    MatMul mlp/down mlp/gated W
    Add mlp/out mlp/down B
    Add sum2 mlp/out sum1
"""


def make_transformer(n_nodes: int) -> onnx.ModelProto:
    """Blocks of attention that all read one mask."""
    steps = [line.split() for line in BLOCK.strip().splitlines()]
    nodes, last = [], "x"
    for block in range(n_nodes // len(steps)):
        names = {"x": last} | {step[1]: f"/layer.{block}/{step[1]}" for step in steps}
        for op, output, *inputs in steps:
            last = names[output]
            nodes.append(helper.make_node(op, [names.get(i, i) for i in inputs], [last], last))

    def port(name: str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [WIDTH, WIDTH])

    constants = [
        numpy_helper.from_array(np.eye(WIDTH, dtype=np.float32), "W"),
        numpy_helper.from_array(np.ones(WIDTH, np.float32), "B"),
    ]
    graph = helper.make_graph(nodes, "blocks", [port("x"), port("MASK")], [port(last)], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _seconds(command: Command) -> float:
    start = time.perf_counter()
    run_command(command)
    return time.perf_counter() - start


def _time_dot(path: Path, patience: float) -> float:
    """Lays out the same nodes and edges, without the constants."""
    edges = [
        f'"{name}" -> "{node.output[0]}";'
        for node in onnx.load(path).graph.node
        for name in node.input
        if name not in ("W", "B")
    ]
    source = path.with_suffix(".dot")
    source.write_text("digraph { node [shape=box];\n" + "\n".join(edges) + "\n}\n")
    set_up("need_packages graphviz")
    start = time.perf_counter()
    command = ["dot", "-Tsvg", "-O", str(source)]
    subprocess.run(command, check=True, capture_output=True, timeout=patience)
    return time.perf_counter() - start


class Peer:
    """Once it has given up, it is spared the larger graphs."""

    def __init__(self, measure: Callable[[Path, float], float]) -> None:
        self._measure = measure
        self._has_given_up = False

    def time(self, path: Path) -> str:
        if self._has_given_up:
            return "not tried"
        try:
            return f"{self._measure(path, PATIENCE_SECONDS):.2f}"
        except (TimeoutError, subprocess.TimeoutExpired):
            self._has_given_up = True
            return f"over {PATIENCE_SECONDS}"
        except (ConnectionError, subprocess.CalledProcessError):
            self._has_given_up = True
            return "failed"


def _work_window(bench: Bench, path: Path) -> dict[str, float]:
    environment = (
        "GSK_RENDERER=cairo",
        "GDK_BACKEND=x11",
        "GTK_A11Y=none",
        "GSETTINGS_BACKEND=memory",
        "DBUS_SESSION_BUS_ADDRESS=disabled:",
        f"XDG_STATE_HOME={bench.scratch}",
    )
    program = bench.cli.parents[2] / "tests" / "ui" / "bench-window"
    display = ("xvfb-run", "-a", "-s", "-screen 0 1440x900x24")
    figures: dict[str, float] = json.loads(
        run_command(["env", *environment, *display, program, path])
    )
    return figures


def report(bench: Bench) -> None:
    print_heading(
        "Viewing large graphs",
        "Transformer blocks that share one mask, in the window under Xvfb with the cairo renderer. "
        "A frame is the canvas's slowest at any zoom. A turn is the main loop's longest while the "
        "graph is opened, selected, edited, folded, searched and reloaded. "
        "Limits: 0.5, 1 and 5 s to the "
        f"first picture, {LIMIT_MEGABYTES} MB, {LIMIT_FRAME_MS} ms a frame, "
        f"{LIMIT_TURN_MS} ms a turn.",
        "Nodes",
        "First picture, s",
        "Peak memory, MB",
        "Frame, ms",
        "Turn, ms",
        "`inspect`, s",
        "`render` to PNG, s",
        "Netron, s",
        "`dot` to SVG, s",
        "Within the limits",
    )
    peers = [Peer(time_netron), Peer(_time_dot)]
    for n_nodes, limit in LIMIT_SECONDS.items():
        label, path = f"{n_nodes:,}", bench.scratch / "blocks.onnx"
        onnx.save(make_transformer(n_nodes), path)
        with bench.measuring(label):
            window = _work_window(bench, path)
            inspect = _seconds([bench.cli, "inspect", path])
            render = _seconds([bench.cli, "render", path, "-o", bench.scratch / "blocks.png"])
            met = (
                window["open_s"] < limit
                and window["peak_mb"] < LIMIT_MEGABYTES
                and window["frame_ms"] < LIMIT_FRAME_MS
                and window["turn_ms"] < LIMIT_TURN_MS
            )
            print_row(
                label,
                f"{window['open_s']:.2f}",
                f"{window['peak_mb']:.0f}",
                f"{window['frame_ms']:.1f}",
                f"{window['turn_ms']:.0f}",
                f"{inspect:.2f}",
                f"{render:.2f}",
                *(peer.time(path) for peer in peers),
                bench.verdict(f"{label} nodes", met=met),
            )
