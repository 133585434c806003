"""`render`: its formats, options and messages."""

import re
import struct
import xml.etree.ElementTree as ET

import pytest
from onnx import helper

from harness import EXAMPLE_FLOAT, EXAMPLE_QDQ, Cli, make_model, tensor_info


def chain(length: int, name: str = "/block{}/Relu{}"):
    nodes = [
        helper.make_node("Relu", [f"v{i}"], [f"v{i + 1}"], name.format(i // 4, i))
        for i in range(length)
    ]
    return make_model(nodes, [tensor_info("v0", [1])], [tensor_info(f"v{length}", [1])])


def count_color(path, color) -> int:
    shares = re.findall(r"rgb\(([\d.]+)%, ?([\d.]+)%, ?([\d.]+)%\)", path.read_text())
    return sum(tuple(round(float(x) * 2.55) for x in rgb) == color for rgb in shares)


def test_png_has_the_size_that_is_reported(cli: Cli):
    report = cli.json("render", EXAMPLE_QDQ, "-o", "a.PNG")
    header = (cli.folder / "a.PNG").read_bytes()[:24]
    assert header.startswith(b"\x89PNG")
    assert struct.unpack(">II", header[16:]) == (report["width"], report["height"])


def test_colours_are_those_asked_for(cli: Cli):
    fp16_purple = (0x81, 0x3D, 0x9C)
    model = cli.save(chain(5))
    cli("render", model, "-o", "a.svg", "--default", "fp16")
    assert count_color(cli.folder / "a.svg", fp16_purple) == 5
    cli("render", model, "-o", "b.svg", "--dark")
    assert count_color(cli.folder / "b.svg", fp16_purple) == 0
    assert count_color(cli.folder / "b.svg", (0x1E, 0x1E, 0x1E)) == 1


def test_svg_is_well_formed_whatever_the_names(cli: Cli):
    model = cli.save(chain(8, "/<script>&\x01{}/Relu{}"))
    assert cli.json("render", model, "-o", "a.svg")["cards"] == 8 + 2
    tags = {element.tag.split("}")[1] for element in ET.parse(cli.folder / "a.svg").iter()}
    assert "path" in tags
    assert "script" not in tags


def test_collapse_takes_globs(cli: Cli):
    model = cli.save(chain(12))
    assert cli.json("render", model, "-o", "a.svg", "--collapse", "/block1")["cards"] == 9 + 2
    assert cli.json("render", model, "-o", "a.svg", "--collapse", "/b*")["cards"] == 3 + 2


def test_a_tall_graph_gets_pages_or_shrinks(cli: Cli):
    model = cli.save(chain(300))
    report = cli.json("render", model, "-o", "a.pdf")
    assert report["pages"] == 3
    assert report["height"] <= 14400
    assert (cli.folder / "a.pdf").read_bytes().startswith(b"%PDF")
    assert cli.json("render", model, "-o", "a.png")["height"] <= 32767


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-o", "a.jpg"), r"a\.jpg.*\.svg, \.png or \.pdf"),
        (("-o", "a.svg", "--color", "red"), "fusion, precision.*“red”"),
        (("-o", "a.svg", "--color", "sensitivity"), "--data"),
        (("-o", "a.svg", "--collapse", "/nowhere"), "“/nowhere”"),
        (("-o", "missing/a.svg"), "missing/a.svg"),
    ],
)
def test_bad_usage_writes_nothing(cli: Cli, options, message):
    assert re.search(message, cli.error("render", EXAMPLE_FLOAT, *options))
    assert not list(cli.folder.iterdir())
