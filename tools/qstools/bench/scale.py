"""Whether time and memory grow no faster than the input, up to ten times the zoo's largest."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from qstools.bench import growth
from qstools.bench.harness import Bench, Command, print_heading, print_row, run_command
from qstools.catalog import FLOAT_VARIANT, MODELS

MODEL = MODELS["vit"]
QUANTIZED_VARIANT = "qdq-s8"
FACTOR = 10
LIMIT_GROWTH = 15
N_SAMPLES = 500
IMAGE = (1, 3, 224, 224)


def _measure(bench: Bench, command: Command) -> tuple[float, float]:
    """Returns CPU seconds, which leave out waiting for the disk, and peak megabytes."""
    usage = bench.scratch / "usage.txt"
    run_command(["time", "--format", "%U %S %M", "--output", usage, *command])
    user, system, kibibytes = map(float, usage.read_text().split())
    return user + system, kibibytes * 1024 / 1e6


def _chain(model: onnx.ModelProto, copies: int) -> onnx.ModelProto:
    """Each copy reads the image plus the mean of the result before it."""
    graph = helper.make_graph([], "chain", model.graph.input, [])
    feed = image = model.graph.input[0].name
    for index in range(copies):
        copy = onnx.compose.add_prefix_graph(model.graph, f"/copy{index}")
        graph.node.append(helper.make_node("Identity", [feed], [copy.input[0].name]))
        graph.node.extend(copy.node)
        graph.initializer.extend(copy.initializer)
        feed = f"image{index}"
        graph.node.append(helper.make_node("ReduceMean", [copy.output[0].name], [f"mean{index}"]))
        graph.node.append(helper.make_node("Add", [image, f"mean{index}"], [feed]))
    graph.output.append(helper.make_tensor_value_info(feed, onnx.TensorProto.FLOAT, IMAGE))
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def _save_models(bench: Bench, variant: str) -> None:
    """The copies share their place in one file of weights, and are read from it one by one."""
    model = onnx.load(MODEL.model_path(bench.zoo, variant))
    path = bench.scratch / f"{variant}.onnx"
    onnx.save(model, path, save_as_external_data=True, location=f"{variant}.data")
    for copies in (1, FACTOR):
        chain = _chain(onnx.load(path, load_external_data=False), copies)
        stem = bench.scratch / f"{variant}-{copies}"
        stem.with_suffix(".onnx").write_bytes(chain.SerializeToString())
        nodes = {node.output[0]: "fp16" for node in chain.graph.node if node.op_type == "MatMul"}
        stem.with_suffix(".yaml").write_text(json.dumps({"version": 1, "nodes": nodes}, indent=1))


def _save_samples(folder: Path) -> None:
    """With a model that does next to nothing. The samples are a hole in their file."""
    ends = [helper.make_tensor_value_info(n, 1, s) for n, s in (("x", IMAGE), ("y", (1, 3, 1, 1)))]
    node = helper.make_node("GlobalAveragePool", ["x"], ["y"])
    graph = helper.make_graph([node], "pool", ends[:1], ends[1:])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "pool.onnx")
    for copies in (1, FACTOR):
        shape = (N_SAMPLES * copies, *IMAGE[1:])
        np.lib.format.open_memmap(folder / f"samples-{copies}.npy", "w+", np.float32, shape)


def report(bench: Bench) -> None:
    print_heading(
        "Ten times the size",
        f"CPU seconds and peak MB for {MODEL.name} or {N_SAMPLES} images, and for {FACTOR} times "
        f"as much. Limit: {LIMIT_GROWTH} times the cost.",
        "Job",
        "Seconds",
        f"At {FACTOR} times",
        "Peak MB",
        f"At {FACTOR} times",
        "Within the limit",
    )
    for variant in (FLOAT_VARIANT, QUANTIZED_VARIANT):
        _save_models(bench, variant)
    _save_samples(bench.scratch)
    floats, quantized = f"@{FLOAT_VARIANT}-#", f"@{QUANTIZED_VARIANT}-#.onnx"
    jobs = {
        "`inspect`": f"inspect {quantized}",
        "`render`": f"render {quantized} -o @out.pdf",
        "`export --repair`": f"export {quantized} --repair -o @repaired-#.onnx",
        "the same with `+vnni`": f"export {quantized} --repair --target ort-x64+vnni -o @v-#.onnx",
        "`profile`, one run and sample": f"profile {quantized} --runs 1 --samples 1",
        "`export` of the float model, each MatMul FP16 by name": (
            f"export {floats}.onnx --config {floats}.yaml -o @half-#.onnx"
        ),
        "`run` of one node on the images": "run @pool.onnx --data @samples-#.npy -o @out.npz",
    }
    for label, line in jobs.items():
        with bench.measuring(label):
            costs = []
            for copies in (1, FACTOR):
                costs.append(_measure(bench, bench.scratch_command(line.replace("#", str(copies)))))
            (seconds, megabytes), (more_seconds, more_megabytes) = costs
            met = max(more_seconds / seconds, more_megabytes / megabytes) < LIMIT_GROWTH
            cells = [f"{seconds:.2f}", f"{more_seconds:.2f}"]
            cells += [f"{megabytes:.0f}", f"{more_megabytes:.0f}"]
            print_row(label, *cells, bench.verdict(label, met=met))
    growth.report(bench, FACTOR, LIMIT_GROWTH)
