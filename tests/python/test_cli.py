"""The command line's options, reports, messages and exit statuses."""

import contextlib
import os
import pty
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness import (
    EXAMPLE_FLOAT,
    EXAMPLE_QDQ,
    EXAMPLE_SAMPLES,
    Cli,
    load_arrays,
    make_model,
    tensor_info,
)

COMMANDS = {
    "inspect": (),
    "run": ("--data", EXAMPLE_SAMPLES, "-o", "out.npz"),
    "profile": (),
    "export": ("-o", "out.onnx"),
}
QUICK = ("--runs", 1, "--samples", 2)


@pytest.fixture
def data(cli: Cli) -> Path:
    """Eight of the example's samples."""
    arrays = {name: array[:8] for name, array in load_arrays(EXAMPLE_SAMPLES).items()}
    np.savez(cli.folder / "few.npz", **arrays)
    return cli.folder / "few.npz"


def one_node(op: str, output: str = "y", **attributes) -> onnx.ModelProto:
    node = helper.make_node(op, ["x"], [output], **attributes)
    return make_model([node], [tensor_info("x", ["n", 4])], [tensor_info(output, ["n", 4])])


def node_ids(path: Path) -> list[str]:
    return [node.output[0] for node in onnx.load(path).graph.node]


def unwrapped(text: str) -> str:
    return " ".join(text.split())


def test_help_and_version(cli: Cli) -> None:
    assert re.fullmatch(r"quantscope-cli \d+\.\d+\.\d+\n", cli("--version").stdout)
    overview = cli("--help").stdout
    for command in COMMANDS:
        text = cli(command, "--help").stdout
        assert command in overview
        assert f"quantscope-cli {command}" in text
        assert "--save-config" in text
        assert cli("help", command).stdout == text
        assert ("--fail-on" in text) == (command == "inspect")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Start with a command: inspect, run, profile"),
        (("inspcet", EXAMPLE_QDQ), "Did you mean “inspect”?"),
        (("inspect",), "Name the model"),
        (("inspect", EXAMPLE_QDQ, "extra.onnx"), "extra.onnx"),
        (("inspect", EXAMPLE_QDQ, "--runs", 1), "--runs"),
        (("inspect", EXAMPLE_QDQ, "--fail-on", "all"), "--fail-on"),
        (("inspect", EXAMPLE_QDQ, "--default", "int3"), "int3"),
        (("inspect", EXAMPLE_QDQ, "--target", "tpu"), "tpu"),
        (("inspect", EXAMPLE_QDQ, "--shape", "nothing=1x2"), "nothing"),
        (("inspect", EXAMPLE_QDQ, "--config", "gone.yaml"), "“gone.yaml” does not exist"),
        (("profile", EXAMPLE_QDQ, "--threads", 0), "--threads"),
        (("profile", EXAMPLE_QDQ, "--runs", "many"), "--runs"),
        (("profile", EXAMPLE_QDQ, "--samples", -1), "--samples"),
        (("profile", EXAMPLE_QDQ, "--reference", "gone.onnx"), "“gone.onnx” does not exist"),
        (("run", EXAMPLE_QDQ, "-o", "out.npz"), "--data"),
        (("export", EXAMPLE_QDQ), "-o"),
        (("export", "gone.onnx", "-o", "out.onnx", "--form", "int8"), "no form “int8”"),
        (("export", EXAMPLE_QDQ, "-o", "out.yaml"), "--save-config writes configs"),
        (("export", EXAMPLE_QDQ, "-o", "out", "--save-config", "./out"), "the same file"),
        (("tune", "gone.onnx", "--data", "gone.npz", "-o", "out.yaml"), "one budget"),
        (("tune", EXAMPLE_FLOAT, "--min-sqnr", 30, "-o", "out.onnx"), "“export” writes models"),
        (("sensitivity", "gone.onnx", "--only", "both"), "“alone” or “spared”, not “both”"),
        (("export", EXAMPLE_QDQ, "-o", "gone/out.onnx"), "folder does not exist"),
        (("export", EXAMPLE_FLOAT, "-o", "out.onnx", "--default", "int8"), "--calibration-data"),
    ],
)
def test_bad_usage(cli: Cli, arguments: tuple, message: str) -> None:
    assert message in cli.error(*arguments)
    assert not any(cli.folder.iterdir())


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (EXAMPLE_QDQ.read_bytes()[:5000], "is truncated"),
        (b"Dear diary,\n", "is not an ONNX model"),
        (b"version https://git-lfs.example/spec/v1\n", "is not an ONNX model: it is a Git LFS"),
    ],
    ids=["missing", "empty", "truncated", "text", "lfs"],
)
def test_bad_model(cli: Cli, command: str, content: bytes | None, cause: str) -> None:
    if content is not None:
        (cli.folder / "bad.onnx").write_bytes(content)
    assert f"“bad.onnx” {cause}" in cli.error(command, "bad.onnx", *COMMANDS[command], "--json")


@pytest.mark.parametrize("command", [("run", "-o", "out.npz"), ("profile",)], ids=lambda c: c[0])
@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.zeros((2, 5))}, "“d.npz” has the shape 2×5, but the input “x” takes n×4"),
        ({"a": np.zeros(3), "b": np.zeros(3)}, "“d.npz” has no array for the input “x”"),
        ({"x": np.array([[0, 0, 0, 0], [0, 0, np.nan, 0]])}, "“d.npz” holds NaN at [1, 2]"),
    ],
    ids=["shape", "name", "nan"],
)
def test_bad_data(cli: Cli, command: tuple, arrays: dict, message: str) -> None:
    np.savez(cli.folder / "d.npz", **arrays)
    (cli.folder / "out.npz").write_text("earlier results")
    assert message in cli.error(*command, cli.save(one_node("Relu")), "--data", "d.npz")
    assert (cli.folder / "out.npz").read_text() == "earlier results"
    assert {path.name for path in cli.folder.iterdir()} == {"d.npz", "model.onnx", "out.npz"}


def test_operator_that_cannot_run(cli: Cli) -> None:
    path = cli.save(one_node("Frobnicate", domain="org.example"))
    np.savez(cli.folder / "d.npz", x=np.zeros((1, 4)))
    assert "Frobnicate" in cli.error("run", path, "--data", "d.npz", "-o", "out.npz")
    assert "Frobnicate" in cli.error("profile", path)
    assert cli.json("inspect", path)["predicted"] == {"Frobnicate": 1}


def test_config_mistakes_name_the_line(cli: Cli) -> None:
    for text, message in {
        "version: 1\ndefualt: fp16\n": r"p\.yaml.*2.*“default”",
        "version: 1\nnodes:\n  nowhere: fp16\n": r"p\.yaml.*3.*nowhere",
        "version: 1\ntarget: tpu\n": r"p\.yaml.*tpu",
    }.items():
        (cli.folder / "p.yaml").write_text(text)
        assert re.search(message, cli.error("inspect", EXAMPLE_FLOAT, "--config", "p.yaml"))


def test_inputs_are_not_overwritten(cli: Cli, data: Path) -> None:
    model = cli.save(onnx.load(EXAMPLE_FLOAT))
    before = model.read_bytes(), data.read_bytes()
    for arguments in (
        ("run", model, "--data", data, "-o", data.name),
        ("run", model, "--data", data, "-o", model.name),
        ("export", model, "--calibration-data", data, "-o", data.name),
        ("inspect", model, "--save-config", model.name),
    ):
        assert "would be overwritten" in cli.error(*arguments)
    assert (model.read_bytes(), data.read_bytes()) == before

    cli("export", model, "--default", "fp16", "-o", model)
    assert TensorProto.FLOAT16 in {t.data_type for t in onnx.load(model).graph.initializer}


def test_inspect_json(cli: Cli) -> None:
    report = cli.json("inspect", EXAMPLE_QDQ, "--target", "ort-x64")
    ids = node_ids(EXAMPLE_QDQ)

    assert report["schema"] == 1
    assert re.fullmatch(r"ort-x64@\d+\.\d+", report["target"])
    assert report["model"]["nodes"] == len(ids)
    assert sorted(node["id"] for node in report["nodes"]) == sorted(ids)
    assert report["predicted"]["QLinearConv"] > 0
    assert 0 < report["integer_macs"] < report["macs"]
    assert report["blocked_groups"] == sum(n["fusion"] == "blocked" for n in report["nodes"])
    assert "shared-int8-tensor" in {finding["code"] for finding in report["findings"]}
    for finding in report["findings"]:
        assert finding["severity"] in ("error", "warning", "note")
        assert set(finding["nodes"]) <= set(ids)
        assert finding["title"]
        assert finding["message"]
        assert finding["repair"] is None or {"exact", "summary"} <= finding["repair"].keys()


def test_inspect_text(cli: Cli) -> None:
    arguments = ("inspect", EXAMPLE_QDQ, "--target", "ort-x64")
    report = cli.json(*arguments)
    brief, full = cli(*arguments), cli(*arguments, "--all").stdout

    assert brief.stderr == ""
    assert f"{report['blocked_groups']} of {report['groups']} quantized groups" in brief.stdout
    for op, count in report["predicted"].items():
        assert re.search(rf"^ +{count}  {op}$", brief.stdout, re.MULTILINE)
    for (severity, title), count in Counter(
        (finding["severity"], finding["title"]) for finding in report["findings"]
    ).items():
        assert f"{severity}: {title} ({count})" in brief.stdout
    for finding in report["findings"]:
        assert unwrapped(finding["message"]) in unwrapped(full)


def test_fail_on(cli: Cli) -> None:
    warned = ("inspect", EXAMPLE_QDQ, "--target", "ort-x64")
    assert cli.json(*warned, "--fail-on", "warning", status=1)["findings"]
    cli(*warned, "--fail-on", "error")
    cli("inspect", EXAMPLE_FLOAT, "--fail-on", "warning")

    misdeclared = cli.save(one_node("Cast", to=TensorProto.FLOAT16))
    cli("inspect", misdeclared)
    for severity in ("error", "warning"):
        assert "--fail-on" in cli("inspect", misdeclared, "--fail-on", severity, status=1).stderr


def test_shape(cli: Cli) -> None:
    path = cli.save(one_node("Relu"))
    assert cli.json("inspect", path)["model"]["outputs"][0]["shape"] == ["n", 4]
    assert cli.json("inspect", path, "--shape", "x=3x4")["model"]["outputs"][0]["shape"] == [3, 4]


def test_names_stay_text(cli: Cli) -> None:
    name = 'a"\\\x1b[2J\x1f\n%s名@@'
    path = cli.save(one_node("Softmax", name))
    path.write_bytes(path.read_bytes().replace(b"@@", b"\xff\xfe"))
    env = {"LC_ALL": "C"}

    for command in (("inspect", path), ("profile", path, *QUICK)):
        assert cli.json(*command, env=env)["nodes"][0]["id"] == name.replace("@", "\ufffd")
    text = cli("profile", path, *QUICK, env=env).stdout
    assert "\\x1b[2J\\x1f\\x0a%s名" in text
    assert "\x1b" not in text + cli.error("inspect", "\x1b[2J.onnx")


def test_run(cli: Cli) -> None:
    np.savez(cli.folder / "d.npz", x=np.array([[-1, 2, -3, 4], [5, -6, 7, -8]]))
    arguments = ("run", cli.save(one_node("Relu")), "--data", "d.npz", "-o", "out.npz")
    report = cli.json(*arguments, "--threads", 2)

    assert load_arrays(cli.folder / "out.npz")["y"].tolist() == [[0, 2, 0, 4], [5, 0, 7, 0]]
    assert (report["schema"], report["target"], report["samples"]) == (1, "builtin", 2)
    assert report["outputs"] == [{"name": "y", "dtype": "float32", "shape": [1, 4]}]
    assert cli.json(*arguments, "--no-fuse")["target"] == "unfused"
    assert cli.json(*arguments, "--target", "ort-x64")["target"].startswith("ort-x64@")
    result = cli(*arguments)
    assert "2 samples from d.npz" in result.stdout
    assert "read as a batch" in result.stderr


def test_profile_json(cli: Cli, data: Path) -> None:
    report = cli.json("profile", EXAMPLE_QDQ, "--reference", EXAMPLE_FLOAT, "--data", data, *QUICK)
    ids = set(node_ids(EXAMPLE_QDQ))

    assert (report["schema"], report["threads"]) == (1, 1)
    assert (report["samples"], report["timed_runs"], report["random_samples"]) == (2, 1, False)
    assert report["reference"] == str(EXAMPLE_FLOAT)
    assert list(report["runs"]) == ["unfused", "target", "builtin", "engine", "float"]
    assert report["runs"].pop("float")["latency_ms"] > 0
    for run in report["runs"].values():
        assert run["latency_ms"] > 0
        assert 15 < run["sqnr_db"] < 70
        assert run["steps"]
        for step in run["steps"]:
            assert step["op"]
            assert step["kernel"]
            assert set(step["nodes"]) <= ids

    assert {node["id"] for node in report["nodes"]} == ids
    convs = [node for node in report["nodes"] if node["op"] == "Conv"]
    assert {node["precision"] for node in convs} == {"int8"}
    for node in convs:
        assert node["measured_at"] in ids
        assert min(node["latency_ms"], node["sqnr_db"], node["local_sqnr_db"]) > 0
    assert min(finding["cost_ms"] for finding in report["findings"]) >= 0


def test_profile_tells_overflow_from_no_error(cli: Cli) -> None:
    np.savez(cli.folder / "d.npz", x=np.full((1, 4), 20))
    arguments = ("profile", cli.save(one_node("Exp")), "--data", "d.npz", *QUICK)

    for precision, overflow, word in (("fp32", False, "exact"), ("fp16", True, "overflow")):
        (cli.folder / "named.yaml").write_text(f"version: 1\nnodes: {{y: {precision}}}\n")
        options = ("--config", "named.yaml", "--target", "builtin")
        run = cli.json(*arguments, *options)["runs"]["builtin"]
        assert (run["sqnr_db"], run["overflow"]) == (None, overflow)
        assert word in cli(*arguments, *options).stdout


def test_profile_text(cli: Cli, data: Path) -> None:
    random = unwrapped(cli("profile", EXAMPLE_QDQ, *QUICK).stdout)
    assert "against the source model, run unfused" in random
    assert "on random samples" in random
    assert "Quantscope’s own" in random  # noqa: RUF001

    arguments = ("profile", EXAMPLE_QDQ, "--reference", EXAMPLE_FLOAT, "--data", data, *QUICK)
    text = cli(*arguments, env={"COLUMNS": "72"}).stdout
    assert "random" not in text
    assert EXAMPLE_FLOAT.name in text
    for heading in ("fully fused", "Costliest findings", "Slowest nodes", "Least accurate nodes"):
        assert heading in text
    assert max(map(len, text[text.index("Runs, in ms") :].splitlines())) <= 72
    # Here the kernels' names must give way too, on any CPU.
    narrow = cli(*arguments, env={"COLUMNS": "64"}).stdout
    assert max(map(len, narrow[narrow.index("Runs, in ms") :].splitlines())) <= 64
    assert "--all lists" in text
    assert "--all lists" not in cli(*arguments, "--all").stdout


def test_calibration_sources(cli: Cli, data: Path) -> None:
    int8 = (EXAMPLE_FLOAT, "--default", "int8")
    assert cli.json("inspect", *int8)["calibration"]["source"] == "missing"
    assert "Made-up ranges" in unwrapped(cli("inspect", *int8).stdout)
    assert "random samples stand in" in unwrapped(cli("profile", *int8, *QUICK).stdout)
    render = ("render", *int8, "-o", "a.svg", *QUICK)
    assert "Made-up ranges" in unwrapped(cli(*render).stdout)
    assert "random samples stand in" in unwrapped(cli(*render, "--color=latency").stdout)

    judged = ("profile", *int8, "--data", data, *QUICK)
    assert cli.json(*judged)["calibration"] == {"source": "data", "samples": 6}
    apart = cli.json("profile", *int8, "--calibration-data", data, *QUICK)
    assert apart["calibration"] == {"source": "calibration-data", "samples": 8}
    assert not apart["calibrated_on_samples"]


def test_saved_config_needs_no_data(cli: Cli, data: Path) -> None:
    options = ("--default", "int8", "--calibration-data", data, "--save-config", "p.yaml")
    first = cli.export(EXAMPLE_FLOAT, *options, name="first.onnx")
    data.unlink()
    report = cli.json("export", EXAMPLE_FLOAT, "--config", "p.yaml", "-o", "second.onnx")

    assert (cli.folder / "second.onnx").read_bytes() == first.read_bytes()
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(first).graph.node}
    assert (report["schema"], report["bytes"]) == (1, first.stat().st_size)

    retrained = onnx.load(EXAMPLE_FLOAT)
    retrained.doc_string = "another file"
    again = ("--config", "p.yaml", "-o", "third.onnx")
    assert "another model" in cli.error("export", cli.save(retrained), *again)
    (cli.folder / "p.calibration.npz").unlink()
    assert "“p.calibration.npz” does not exist" in cli.error("export", EXAMPLE_FLOAT, *again)


def test_progress_and_interruption(cli: Cli) -> None:
    terminal, its_other_end = pty.openpty()
    arguments = ("profile", EXAMPLE_QDQ, "--runs", 100000)
    with cli.start(
        *arguments, env={"TERM": "xterm"}, stdout=subprocess.PIPE, stderr=its_other_end
    ) as process:
        os.close(its_other_end)
        shown = os.read(terminal, 1000)
        process.send_signal(signal.SIGINT)
        # A terminal whose other end has closed gives an error instead of an end of file.
        with contextlib.suppress(OSError):
            while more := os.read(terminal, 1000):
                shown += more
        assert process.communicate()[0] == ""
    os.close(terminal)

    assert process.returncode == -signal.SIGINT
    assert re.search(rb"\d+% .*Cancelled", shown, re.DOTALL)


def test_full_disk_on_standard_output(cli: Cli) -> None:
    with Path("/dev/full").open("w") as full:
        command = [cli.program, "inspect", EXAMPLE_QDQ, "--json"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 2
    assert b"standard output" in result.stderr
