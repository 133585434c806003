"""ONNX's own node tests, through the command line, at the tolerances of ONNX's runner.

Those that are in scope use only the operators of standard-operators.txt, on tensors, and do not
train. Exactly the ones in node-tests-failing.txt must fail.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import ROOT, Cli, load_arrays

FOLDER = Path(onnx.__file__).parent / "backend/test/data/node"
HERE = Path(__file__).parent
OPERATORS = set((HERE / "standard-operators.txt").read_text().split())
RTOL, ATOL = 1e-3, 1e-7


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def is_in_scope(name: str, graph: onnx.GraphProto) -> bool:
    return (
        "training" not in name
        and all(node.op_type in OPERATORS and not node.domain for node in all_nodes(graph))
        and all(value.type.HasField("tensor_type") for value in [*graph.input, *graph.output])
    )


def check_output(found: np.ndarray, expected: np.ndarray) -> None:
    # ONNX's runner allows bfloat16 two steps.
    rtol = 2**-6 if expected.dtype.name == "bfloat16" else RTOL
    if expected.dtype.isbuiltin != 1:
        # The .npz file has a wider type for one that NumPy lacks.
        expected = expected.astype(np.int8 if "int" in expected.dtype.name else np.float32)
    assert found.dtype == expected.dtype
    assert found.shape == expected.shape
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=ATOL)
    else:
        np.testing.assert_array_equal(found, expected)


def check_test(cli: Cli, folder: Path, graph: onnx.GraphProto) -> None:
    for data in sorted(folder.glob("test_data_set_*")):
        cli("run", folder / "model.onnx", "--data", data, "-o", "y.npz", "--threads", 1)
        found = load_arrays(cli.folder / "y.npz")
        for index, output in enumerate(graph.output):
            expected = numpy_helper.to_array(onnx.load_tensor(data / f"output_{index}.pb"))
            check_output(found[output.name], expected)


def read_known_failures() -> dict[str, str]:
    lines = (HERE / "node-tests-failing.txt").read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


def test_node_tests(cli: Cli) -> None:
    """QS_NODE_TESTS, a glob, narrows the tests down."""
    pattern = os.environ.get("QS_NODE_TESTS", "*")
    failures, n_run = {}, 0
    for folder in sorted(FOLDER.glob(pattern)):
        graph = onnx.load(folder / "model.onnx").graph
        if not is_in_scope(folder.name, graph):
            continue
        n_run += 1
        try:
            check_test(cli, folder, graph)
        except AssertionError as error:
            failures[folder.name] = " ".join(str(error).split())[:300]

    print(f"{n_run - len(failures)} of {n_run} node tests pass")
    known = {name for name in read_known_failures() if Path(name).match(pattern)}
    news = [f"{name}: {why}" for name, why in failures.items() if name not in known]
    news += [f"{name}: listed, but does not fail" for name in sorted(known - failures.keys())]
    if news:
        pytest.fail("\n".join(news))
    if pattern == "*":
        assert n_run > 1400
        assert len(failures) <= n_run / 100


def test_every_standard_operator_is_in_the_table() -> None:
    page = (ROOT / "docs/reference/operators.md").read_text()
    assert [name for name in OPERATORS if f"\n| {name} |" not in page] == []
