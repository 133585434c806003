"""What a release stored still opens, and scripts that follow its docs still work."""

import json
import shutil

import pytest
import yaml

from harness import ROOT

RELEASED = ROOT / "tests/released"
CONFIGS = sorted(RELEASED.glob("*/exported-*.onnx"))
COMMANDS = [
    pytest.param(path.parent, command, outcome, id=f"{path.parent.name} {command}")
    for path in sorted(RELEASED.glob("*/commands.yaml"))
    for command, outcome in yaml.safe_load(path.read_text()).items()
]


@pytest.mark.parametrize("exported", CONFIGS, ids=lambda path: f"{path.parent.name} {path.stem}")
def test_a_config_exports_what_it_did(cli, exported):
    shutil.copytree(exported.parent, cli.folder, dirs_exist_ok=True)
    name = exported.stem.removeprefix("exported-") + ".yaml"
    model = cli.folder / ("qdq.onnx" if name == "repaired.yaml" else "float.onnx")
    text = (cli.folder / name).read_text()

    for config, saved in ((name, name), (name, "copy.yaml"), ("copy.yaml", "copy.yaml")):
        again = cli.export(model, "--config", config, "--save-config", saved)
        assert again.read_bytes() == exported.read_bytes()
    assert (cli.folder / name).read_text() == text


def fields(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(fields(v, f"{path}.{k}".lstrip(".")) for k, v in value.items()))
    if isinstance(value, list):
        return {path}.union(*(fields(item, path) for item in value))
    return {path}


@pytest.mark.parametrize(("folder", "command", "outcome"), COMMANDS)
def test_a_documented_command_works(cli, folder, command, outcome):
    shutil.copytree(folder, cli.folder, dirs_exist_ok=True)
    output = cli(*command.split(), "--json", status=outcome["status"]).stdout
    assert set(outcome["fields"].split()) - fields(json.loads(output or "{}")) == set()
