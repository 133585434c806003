"""Samples from text files."""

import json
import shutil

import numpy as np
import pytest
import yaml
from onnx import helper

from harness import make_model, tensor_info
from texts import echo, echo_tokens, rows, small_bert, split_samples, varied_lines, write_jsonl

LINES = [
    "The source graph is never edited.",
    "Café ☕",
    "A plan is made for the shapes of a sample",
]
TEXT = "\n".join(LINES) + "\n"


@pytest.fixture
def tokenizer(cli):
    tokenizer = small_bert()
    tokenizer.save(str(cli.folder / "tokenizer.json"))
    (cli.folder / "texts.txt").write_text(TEXT, encoding="utf-8")
    return tokenizer


def ids_of(tokenizer, lines=LINES):
    return [tokenizer.encode(line).ids for line in lines]


def read_ids(cli, *options, model=None, data="texts.txt"):
    return rows(
        cli.run_model(model or echo_tokens("input_ids"), cli.folder / data, *options), "input_ids"
    )


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r").encode(),
        ("\n" + TEXT.replace("\n", "\n \t\r\n\n")).encode(),
        TEXT.rstrip().encode(),
    ],
    ids=["mark", "utf-16", "big-endian", "cr", "blank", "no-end"],
)
def test_files_as_people_save_them(cli, tokenizer, saved):
    (cli.folder / "TEXTS.TXT").write_bytes(saved)
    assert read_ids(cli, data="TEXTS.TXT") == ids_of(tokenizer)


@pytest.mark.parametrize(
    ("name", "saved", "words"),
    [
        ("t.txt", b"one\ncaf\xe9\n", "Line 2 of “t.txt” is not text in UTF-8"),
        ("t.txt", b"\n \n", "holds no text"),
        ("t.jsonl", b'"one"\n\n{"text": "two"\n', "line 3 of “t.jsonl”: its JSON ends"),
        ("t.jsonl", b'{"body": "one"}\n', "line 1 of “t.jsonl”: it is neither"),
        ("t.jsonl", b'{"text": "one", "pair": 2}\n', "it is neither"),
    ],
)
def test_bad_lines_are_named(cli, tokenizer, name, saved, words):
    (cli.folder / name).write_bytes(saved)
    assert words in cli.error("run", cli.save(echo_tokens("ids")), "--data", name, "-o", "o.npz")


def test_inputs_by_name_and_type(cli, tokenizer):
    model = echo(
        {
            "input_mask": (["b", "n"], np.float32),
            "segment_ids": (["b", "n"], np.int32),
            "x": (["b", "n"], np.int32),
            "position_ids": ([1, "n"], np.int64),
            "lengths": (["b"], np.int64),
        }
    )
    data = write_jsonl(
        cli.folder / "t.jsonl", [LINES[1], {"id": 7, "text": LINES[0], "pair": LINES[2]}]
    )
    seen = cli.run_model(model, data)
    expected = [tokenizer.encode(LINES[1]), tokenizer.encode(LINES[0], LINES[2])]
    assert rows(seen, "x") == [e.ids for e in expected]
    assert rows(seen, "segment_ids") == [e.type_ids for e in expected]
    assert rows(seen, "input_mask") == [[1] * len(e) for e in expected]
    assert rows(seen, "position_ids") == [list(range(len(e))) for e in expected]
    assert seen["lengths.seen"].tolist() == [len(e) for e in expected]


@pytest.mark.parametrize("direction", ["left", "right"])
def test_only_a_fixed_size_is_padded(cli, tokenizer, direction):
    unpadded = ids_of(tokenizer)
    tokenizer.enable_padding(length=10, pad_id=3, direction=direction)
    tokenizer.save(str(cli.folder / "tokenizer.json"))
    assert read_ids(cli) == unpadded

    tokenizer.enable_truncation(10)
    seen = cli.run_model(
        echo_tokens("input_ids", "attention_mask", dims=(1, 10)), cli.folder / "texts.txt"
    )
    assert seen["input_ids.seen"].tolist() == ids_of(tokenizer)
    assert seen["attention_mask.seen"].tolist() == [
        tokenizer.encode(t).attention_mask for t in LINES
    ]


@pytest.mark.parametrize(
    ("name", "settings", "limit"),
    [
        ("tokenizer_config.json", {"model_max_length": 1e30}, 512),
        ("tokenizer_config.json", {"model_max_length": 600}, 600),
        ("config.json", {"max_position_embeddings": 130}, 128),
        ("config.json", {"n_positions": 40}, 40),
    ],
)
def test_long_text_is_cut_at_the_limit(cli, tokenizer, name, settings, limit):
    (cli.folder / name).write_text(json.dumps(settings))
    (cli.folder / "texts.txt").write_text(LINES[0] * 200)
    tokenizer.enable_truncation(limit)
    assert read_ids(cli) == ids_of(tokenizer, [LINES[0] * 200])


def test_where_the_tokenizer_is_found(cli, tokenizer):
    for folder in ("onnx", "far/away"):
        (cli.folder / folder).mkdir(parents=True)
    near = cli.save(echo_tokens("input_ids"), "onnx/model.onnx")
    far = cli.save(echo_tokens("input_ids"), "far/away/bert.int8.onnx")
    assert read_ids(cli, model=near) == ids_of(tokenizer)
    assert "--tokenizer" in cli.error("run", far, "--data", "texts.txt", "-o", "o.npz")
    assert cli.json("profile", far, "--reference", near, "--data", "texts.txt")
    shutil.copy(cli.folder / "tokenizer.json", far.parent / "bert.tokenizer.json")
    assert read_ids(cli, model=far) == ids_of(tokenizer)


def test_an_input_that_is_not_of_text_is_named(cli, tokenizer):
    model = cli.save(
        echo({"input_ids": ([1, "n"], np.int64), "pixels": ([1, 3, 8, 8], np.float32)})
    )
    assert "“pixels”" in cli.error("run", model, "--data", "texts.txt", "-o", "o.npz")


def embedder():
    rng = np.random.default_rng(0)
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["x"]),
        helper.make_node("MatMul", ["x", "w"], ["states"]),
        helper.make_node("ReduceMean", ["states"], ["mean"], axes=[1], keepdims=0),
    ]
    constants = {"table": rng.normal(size=(500, 32)), "w": rng.normal(size=(32, 32))}
    model = make_model(
        nodes,
        [tensor_info("input_ids", ["b", "n"], np.int64)],
        [tensor_info("states", ["b", "n", 32]), tensor_info("mean", ["b", 32])],
        {name: array.astype(np.float32) for name, array in constants.items()},
    )
    return model, constants["table"] @ constants["w"]


def test_run_keeps_outputs_of_different_shapes_apart(cli, tokenizer):
    """With more lengths than plans are kept, each of them twice."""
    lines = [" ".join(["the"] * (n % 150 + 1)) + f" {n}"[:2] for n in range(300)]
    model, states = embedder()
    seen = cli.run_model(model, write_jsonl(cli.folder / "t.jsonl", lines))
    expected = [states[ids] for ids in ids_of(tokenizer, lines)]
    for got, wanted in zip(split_samples(seen, "states"), expected, strict=True):
        np.testing.assert_allclose(got[0], wanted, atol=1e-4)
    np.testing.assert_allclose(seen["mean"], [e.mean(0) for e in expected], atol=1e-4)
    assert cli.json("run", "model.onnx", "--data", "texts.txt", "-o", "o.npz")["outputs_apart"] == [
        "states"
    ]


def test_calibration_knows_its_tokenizer(cli, tokenizer):
    (cli.folder / "configs").mkdir()
    words = (cli.folder / "tokenizer.json").rename(cli.folder / "my words, Cased.json")
    data = write_jsonl(cli.folder / "t.jsonl", varied_lines(20))
    options = ("--default", "int8", "--calibration-data", data, "--tokenizer", words.name)
    model = cli.save(embedder()[0])
    first = cli.export(model, *options, "--save-config", "configs/p.yaml").read_bytes()
    saved = yaml.safe_load((cli.folder / "configs/p.yaml").read_text())
    assert saved["samples"] == {"tokenizer": f"../{words.name}"}

    again = ("--config", "configs/p.yaml")
    shutil.copy(words, cli.folder / "same.json")
    assert cli.export(model, *again, "--tokenizer", "same.json").read_bytes() == first
    tokenizer.add_tokens(["new"])
    tokenizer.save(str(words))
    assert "the tokenizer was another" in cli.error("export", model, *again, "-o", "o.onnx")
    words.unlink()
    assert cli.export(model, *again).read_bytes() == first


def test_every_command_takes_texts(cli, tokenizer):
    common = (
        cli.save(embedder()[0]),
        "--data",
        write_jsonl(cli.folder / "t.jsonl", varied_lines(40)),
    )
    assert cli.json("profile", *common, "--default", "int8")["runs"]["builtin"]["sqnr_db"] > 25
    assert cli.json("sensitivity", *common)["nodes"]
    assert cli.json("tune", *common, "--min-sqnr", 20, "-o", "p.yaml")["candidates"]
