"""The Debian package, unpacked away from the checkout, holds what `meson install` gives."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD_DIR, ROOT, Cli

APP_ID = "io.github.quantscope.Quantscope"


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    text = output(ROOT / "tools/make-deb", BUILD_DIR, tmp_path_factory.mktemp("deb"))
    return Path(text.splitlines()[0])


@pytest.fixture(scope="module")
def prefix(package):
    output("dpkg-deb", "--extract", package, package.parent / "root")
    return next(package.parent.glob("root/**/bin")).parent


def test_package(package, prefix, tmp_path):
    """One test, so that one package is made however the tests are spread over processes."""
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "libyaml" in depends
    check_example(prefix, tmp_path)
    check_engine(prefix, tmp_path)
    check_manual(prefix, "quantscope-cli", ["inspect", "run", "profile", "tune", "export"])
    if (BUILD_DIR / "app/ui/quantscope").exists():
        assert "libadwaita" in depends
        check_manual(prefix, "quantscope", [])
        check_desktop(prefix)
        assert "gsettings-backend" in depends
        check_settings(prefix, tmp_path)
    else:
        assert not (prefix / "share/glib-2.0").exists()


def check_example(prefix, folder):
    example = prefix / "share/quantscope/example"
    cli = Cli(prefix / "bin/quantscope-cli", folder)
    model = example / "fashion.qdq-s8.onnx"
    before = cli.json("inspect", model)["blocked_groups"]
    assert cli.json("inspect", cli.export(model, "--repair"))["blocked_groups"] < before
    assert (prefix / "share/doc/quantscope/docs/reference/config.md").exists()


def check_engine(prefix, folder):
    cli = Cli(prefix / "bin/quantscope-cli", folder)
    profile = ["profile", prefix / "share/quantscope/example/fashion.fp32.onnx", "--runs", 1]
    assert cli.json(*profile)["engine"]["name"] == "ort"

    # What the message tells a user to do on another machine.
    message = cli.error(*profile, "--engine-via", "env PATH=/nonexistent")
    sources, command = re.search("copy the folder “(.*?)”.* run “(.*?)”", message).groups()
    assert Path(sources) == prefix / "share/quantscope/engine"
    board = shutil.copytree(sources, folder / "board")
    assert output("sh", "-c", command, cwd=board) == ""
    engine = cli.json(*profile, "--engine-via", board / "quantscope-engine")["engine"]
    assert engine["name"] == "ort"


def check_manual(prefix, name, commands):
    page = prefix / f"share/man/man1/{name}.1.gz"
    text = output("man", "--warnings", "--local-file", page)
    assert "warning:" not in text
    for command in [[c] for c in commands] or [[]]:
        listed = output(prefix / "bin" / name, *command, "--help")
        options = re.findall(r"^  (?:-., )?(--[\w-]+)", listed, re.MULTILINE)
        assert "--config" in options
        assert [option for option in options if option not in text] == []
    assert (prefix / "share/bash-completion/completions" / name).exists()


def check_desktop(prefix):
    share = prefix / "share"
    output("update-mime-database", share / "mime")
    (mime_type,) = re.findall(r":(.*):\*\.onnx", (share / "mime/globs2").read_text())
    assert f"MimeType={mime_type};" in (share / f"applications/{APP_ID}.desktop").read_text()
    assert mime_type in (share / f"metainfo/{APP_ID}.metainfo.xml").read_text()
    assert (share / f"icons/hicolor/scalable/apps/{APP_ID}.svg").exists()


def open_and_quit(program, home):
    """Without a session bus, and with nothing of the user's. Returns what the window printed."""
    script = """timeout 120 "$0" --example &
        timeout 120 xdotool search --sync --onlyvisible --name fashion windowfocus --sync
        xdotool key ctrl+q; wait $!"""
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        "GSK_RENDERER": "cairo",
        "GTK_A11Y": "none",
        "G_DEBUG": "fatal-criticals",
    }
    return output("xvfb-run", "-a", "sh", "-c", script, program, env=environment)


def check_settings(prefix, home):
    schemas = prefix / "share/glib-2.0/schemas"
    # The compiled file is shared by all packages, so none may bring it.
    assert [path.name for path in schemas.iterdir()] == [f"{APP_ID}.gschema.xml"]
    keyfile = home / ".config/glib-2.0/settings/keyfile"
    has_no_schema = "Nothing is remembered" in open_and_quit(prefix / "bin/quantscope", home)
    # It does find one where Quantscope is installed.
    assert has_no_schema != keyfile.exists()
    keyfile.unlink(missing_ok=True)

    output("glib-compile-schemas", "--strict", schemas)
    assert "dconf" not in open_and_quit(prefix / "bin/quantscope", home)
    kept = keyfile.read_text()
    assert (prefix / "share/quantscope/example/fashion.qdq-s8.onnx").as_uri() in kept
    assert re.search(r"^width=\d+$", kept, re.MULTILINE)


def test_packages_are_named_where_there_is_no_apt(tmp_path):
    for name in ("bash", "dirname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    result = subprocess.run(
        [ROOT / "tools/run"],
        env={"PATH": str(tmp_path), "HOME": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode == 2
    assert re.search("no apt.* meson .* libyaml-dev .* libadwaita-1-dev", result.stderr)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ex", ["export"]),
        ("export --satu", ["--saturation"]),
        ("run --satu", []),
        ("export --saturation ''", ["rescale", "uint8"]),
        ("export --smoothing =", ["off", "on"]),
        ("export --method = m", ["minmax", "mse"]),
        ("export --json m", ["m 1.onnx"]),
        ("export --config m", ["m 1.onnx", "m.yaml"]),
        ("export --threads ''", []),
        ("profile --engine o", ["openvino", "ort"]),
        ("tune --engine-library m.", ["m.yaml"]),
        ("tune --engine-via ssh-keyg", ["ssh-keygen"]),
    ],
)
def test_completion(cli, words, expected):
    for name in ("m 1.onnx", "m.yaml"):
        (cli.folder / name).touch()
    script = f"""source "$1"; COMP_WORDS=("$2" {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _quantscope; for word in "${{COMPREPLY[@]}}"; do echo "$word"; done"""
    arguments = ["bash", ROOT / "data/completion.bash", cli.program]
    assert sorted(output("bash", "-c", script, *arguments, cwd=cli.folder).splitlines()) == expected
