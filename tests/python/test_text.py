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

from harness import identity, load_arrays, make_model, tensor_info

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


@pytest.mark.parametrize(
    ("character", "escape"),
    [
        ("\uffff", r"\uffff"),
        ("\ufffe", r"\ufffe"),
        ("\ufdd0", r"\ufdd0"),
        ("\U0010ffff", r"\U0010ffff"),
    ],
    ids=ascii,
)
def test_noncharacters(cli, character, escape):
    """In each string that a picture shows; cairo would stop at the first."""
    x, t, y = (name + character for name in "xty")
    nodes = [
        helper.make_node("Relu", [x], [t], f"/{character}/a{character}"),
        helper.make_node("Resize", [t], ["u"], f"/{character}/b", mode=character),
        helper.make_node(character, ["u"], [y], domain=character),
    ]
    proto = make_model(nodes, [tensor_info(x, [character, 4])], [tensor_info(y, [character, 4])])
    path = cli.save(proto, f"{character}.onnx")
    cli("render", path, "-o", "o.pdf")
    assert f"y{escape}" in cli("inspect", path).stdout

    cli("inspect", path, "--default", "fp16", "--save-glow", "p.yaml")
    assert cli.json("inspect", path, "--config", "p.yaml")["nodes"][0]["precision"] == "fp16"


@pytest.mark.parametrize("name", ["input", "result", "weights", "node", "size"])
def test_zero_byte_in_a_name(cli, name):
    x, y, w, node, size = (
        each + "\0x" * (each == name) for each in ["input", "result", "weights", "node", "size"]
    )
    nodes = [helper.make_node("Neg", [x], [y], node)]
    ends = [tensor_info(x, [size])], [tensor_info(y, [size])]
    message = cli.error("inspect", cli.save(make_model(nodes, *ends, {w: np.float32([1])})))
    assert f"model.onnx” has a name with a zero byte in it, after “{name}”" in message


def test_zero_byte_in_a_description(cli):
    proto = identity([1])
    proto.producer_name = proto.doc_string = proto.graph.node[0].doc_string = "a\0"
    helper.set_model_props(proto, {"key": "a\0"})
    assert [node["id"] for node in cli.json("inspect", cli.save(proto))["nodes"]] == ["y"]


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locale")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de"], check=True)
    return {"LOCPATH": str(folder), "LC_ALL": "de"}


def test_translations_are_found_in_the_build_folder(cli, german):
    assert "Befehl" in cli(status=2, env={**german, "LANGUAGE": "de"}).stderr


def test_decimal_commas(cli, model, german):
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=german) == b"1,0"

    options = "--default=int8", "--method=percentile", "--percentile=99.5", "--data=d.npy"
    files = "--csv", "o.csv", "--save-config", "p.yaml"
    nodes = cli.json("profile", model, *options, *QUICK, *files, env=german)["nodes"]
    assert yaml.safe_load((cli.folder / "p.yaml").read_text())["calibration"]["percentile"] == 99.5
    with (cli.folder / "o.csv").open(newline="") as file:
        listed = [float(row["sqnr_db"]) for row in csv.DictReader(file)]
    assert listed == pytest.approx([node["sqnr_db"] for node in nodes], abs=0.01)

    cli("run", model, "--config", "p.yaml", "--data", "d.npy", "-o", "a.npz", env=german)
    cli("profile", model, *options, *QUICK, "--save-config", "q.yaml")
    cli("run", model, "--config", "q.yaml", "--data", "d.npy", "-o", "b.npz")
    (a,), (b,) = (load_arrays(cli.folder / name).values() for name in ("a.npz", "b.npz"))
    np.testing.assert_array_equal(a, b)
