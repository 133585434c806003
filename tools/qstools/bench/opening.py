"""What it costs to open a model of 2 GB, whose weights are read only when they are needed."""

import sys
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from qstools.bench.harness import Bench, print_heading, print_row
from qstools.bench.profiling import measure_cost

LIMIT_SECONDS = 1.0
LIMIT_GIGABYTES = 0.2
WIDTH = 2048
LAYER_BYTES = 4 * WIDTH * WIDTH
# Just under and just over the 2 GiB that one ONNX file can hold.
INNER_LAYERS = 127
EXTERNAL_LAYERS = 160


def make_chain(n_layers: int) -> onnx.ModelProto:
    """A perceptron without its weights."""
    nodes = []
    for i in range(n_layers):
        nodes.append(helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"product{i}"]))
        nodes.append(helper.make_node("Relu", [f"product{i}"], [f"x{i + 1}"]))
    ends = [helper.make_tensor_value_info(f"x{i}", 1, [1, WIDTH]) for i in (0, n_layers)]
    graph = helper.make_graph(nodes, "chain", ends[:1], ends[1:])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _describe_weights(index: int) -> TensorProto:
    return TensorProto(name=f"w{index}", data_type=TensorProto.FLOAT, dims=[WIDTH, WIDTH])


def _wrap(field: int, start: bytes, n_more: int) -> bytes:
    """The beginning of a protobuf field that holds `start` and `n_more` bytes."""
    length, head = len(start) + n_more, [field << 3 | 2]
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + start


def _save_inner(path: Path) -> None:
    """The weights are holes in the file, which take no room on the disk."""
    model = make_chain(INNER_LAYERS)
    graph = model.graph.SerializeToString()
    model.ClearField("graph")
    raw_data = _wrap(9, b"", LAYER_BYTES)
    starts = [
        _wrap(5, _describe_weights(i).SerializeToString() + raw_data, LAYER_BYTES)
        for i in range(INNER_LAYERS)
    ]
    with path.open("wb") as file:
        file.write(model.SerializeToString())
        file.write(_wrap(7, graph, sum(len(start) + LAYER_BYTES for start in starts)))
        for start in starts:
            file.write(start)
            file.seek(LAYER_BYTES, 1)
        file.truncate()


def _save_external(path: Path) -> None:
    model = make_chain(EXTERNAL_LAYERS)
    for i in range(EXTERNAL_LAYERS):
        tensor = _describe_weights(i)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="weights.data")
        tensor.external_data.add(key="offset", value=str(i * LAYER_BYTES))
        tensor.external_data.add(key="length", value=str(LAYER_BYTES))
        model.graph.initializer.append(tensor)
    path.write_bytes(model.SerializeToString())
    with path.with_name("weights.data").open("wb") as file:
        file.truncate(EXTERNAL_LAYERS * LAYER_BYTES)


def report(bench: Bench) -> None:
    print_heading(
        "Opening a large model",
        f"`inspect`, beside `onnx.load`. Limits: {LIMIT_SECONDS:g} s and {LIMIT_GIGABYTES} GB.",
        "Weights",
        "Seconds",
        "Peak MB",
        "Within the limits",
        "onnx.load, seconds",
        "onnx.load, peak MB",
    )
    path = bench.scratch / "large.onnx"
    for place, save, n_layers in (
        ("in the file", _save_inner, INNER_LAYERS),
        ("in external data", _save_external, EXTERNAL_LAYERS),
    ):
        label = f"{n_layers * LAYER_BYTES / 1e9:.2f} GB {place}"
        with bench.measuring(label):
            save(path)
            seconds, gigabytes = measure_cost(bench, bench.cli_command("inspect", path))
            load = "import sys, onnx; onnx.load(sys.argv[1])"
            theirs = measure_cost(bench, [sys.executable, "-c", load, path])
            met = seconds < LIMIT_SECONDS and gigabytes < LIMIT_GIGABYTES
            ours = [f"{seconds:.2f}", f"{gigabytes * 1e3:.0f}", bench.verdict(label, met=met)]
            print_row(label, *ours, f"{theirs[0]:.2f}", f"{theirs[1] * 1e3:.0f}")
