"""Names stay text in every output, and the locale changes no number in a file."""

import csv
import json
import subprocess
import unicodedata
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import yaml
from onnx import helper

from harness import load_arrays, make_model, tensor_info

NAMES = [
    '=1+"2",@',
    "<b>&amp;</svg><script>",
    "\x1b]0;title\x07\x1b[31m\x9b2J\r",
    "- a: [b, 'c'] # %n\n*d",
    "no",
    "bytes \x7f\x7f",
]
SHOWN = [name.replace("\x7f", "\ufffd") for name in NAMES]
QUICK = ("--runs", 1, "--samples", 2)


@pytest.fixture
def model(cli):
    """A chain of layers with those names, in a file that has one too."""
    rng = np.random.default_rng(0)
    nodes = [
        helper.make_node("MatMul", [before, f"{name}/w"], [name], name)
        for before, name in zip(["x", *NAMES], NAMES, strict=False)
    ]
    weights = {f"{name}/w": rng.normal(size=(4, 4)).astype(np.float32) for name in NAMES}
    proto = make_model(nodes, [tensor_info("x", [1, 4])], [tensor_info(NAMES[-1], [1, 4])], weights)
    proto.producer_name = NAMES[2]
    path = cli.folder / "größe \x1b[5m<i>.onnx"
    path.write_bytes(proto.SerializeToString().replace(b"bytes \x7f\x7f", b"bytes \xff\xfe"))
    np.save(cli.folder / "d.npy", rng.normal(size=(9, 4)))
    return path


@pytest.mark.parametrize(
    "command",
    [
        "inspect --all --default int8",
        "run -o o.npz",
        "profile --all --default int8 --runs 1",
        "sensitivity --all",
        "tune --min-sqnr 60 -o p.yaml",
        "render -o o.svg",
        "export --default int8 --saturation rescale -o o.onnx",
    ],
)
def test_terminal_and_json(cli, model, command):
    arguments = *command.split(), model, "--data", "d.npy"
    result = cli(*arguments)
    text = result.stdout + result.stderr
    assert {c for c in text if unicodedata.category(c) == "Cc"} == {"\n"}
    assert cli.json(*arguments)["model"]["outputs"][0]["name"] == SHOWN[-1]


def test_files(cli, model):
    report = cli.json("profile", model, *QUICK, "--csv", "o.csv", "--trace", "o.json")
    assert [node["id"] for node in report["nodes"]] == SHOWN
    events = json.loads((cli.folder / "o.json").read_text())["traceEvents"]
    assert {name for event in events for name in event["args"].get("nodes", [])} == set(SHOWN)

    with (cli.folder / "o.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["op"] for row in rows] == ["MatMul"] * len(NAMES)
    assert [row["id"][0] for row in rows] == list("'<\\'nb")

    cli("render", model, "-o", "o.svg")
    tags = {element.tag.split("}")[1] for element in ET.parse(cli.folder / "o.svg").iter()}
    assert not tags & {"b", "i", "script"}


def test_yaml(cli, model):
    cli("inspect", model, "--default", "fp16", "--save-glow", "p.yaml")
    (listed,) = yaml.safe_load((cli.folder / "p.yaml").read_text()).values()
    assert listed == [*NAMES[:-1], b"bytes \xff\xfe"]
    nodes = cli.json("inspect", model, "--config", "p.yaml")["nodes"]
    assert [node["precision"] for node in nodes] == ["fp16"] * len(NAMES)


def test_decimal_commas(cli, model):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", cli.folder / "de"], check=True)
    env = {"LOCPATH": str(cli.folder), "LC_ALL": "de"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=env) == b"1,0"

    options = "--default=int8", "--method=percentile", "--percentile=99.5", "--data=d.npy"
    files = "--csv", "o.csv", "--save-config", "p.yaml"
    nodes = cli.json("profile", model, *options, *QUICK, *files, env=env)["nodes"]
    assert yaml.safe_load((cli.folder / "p.yaml").read_text())["calibration"]["percentile"] == 99.5
    with (cli.folder / "o.csv").open(newline="") as file:
        listed = [float(row["sqnr_db"]) for row in csv.DictReader(file)]
    assert listed == pytest.approx([node["sqnr_db"] for node in nodes], abs=0.01)

    cli("run", model, "--config", "p.yaml", "--data", "d.npy", "-o", "a.npz", env=env)
    cli("run", model, *options, "-o", "b.npz")
    (a,), (b,) = (load_arrays(cli.folder / name).values() for name in ("a.npz", "b.npz"))
    np.testing.assert_array_equal(a, b)
