"""Each metric against NumPy, on the outputs that ONNX Runtime gives."""

import shlex
import signal
import subprocess
import sys

import numpy as np
import onnxruntime as ort
import pytest
from onnx import helper

import peer
from engines import wait_until
from harness import EXAMPLE_FLOAT, EXAMPLE_LABELS, EXAMPLE_SAMPLES, make_model, tensor_info
from texts import PROSE, small_bert

node = helper.make_node
RNG = np.random.default_rng(0)
N_TOKENS = 500
TABLE = RNG.normal(size=(N_TOKENS, 16)).astype(np.float32)
HEAD = RNG.normal(size=(16, N_TOKENS)).astype(np.float32)
NOISE = RNG.normal(size=HEAD.shape).astype(np.float32)
LINES = [" ".join(PROSE[7 * i : 7 * i + 2 + i % 6]) for i in range(24)]
ROW = ["batch", "length"]
QUICKLY = ("--runs", 1)


@pytest.fixture
def lines(cli):
    """The ids of each line of lines.txt."""
    tokenizer = small_bert()
    tokenizer.save(str(cli.folder / "tokenizer.json"))
    (cli.folder / "lines.txt").write_text("\n".join(LINES))
    return [np.array([tokenizer.encode(line).ids]) for line in LINES]


def profile(cli, model, reference, data, *options, **more):
    paths = cli.save(model), "--reference", cli.save(reference, "reference.onnx")
    return cli.json("profile", *paths, "--data", data, *QUICKLY, *options, **more)


def asking(*names):
    return [word for name in names for word in ("--metric", name)]


def log_softmax(logits, axis=-1):
    shifted = logits.astype(np.float64) - logits.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def divergences(actual, expected, axis=-1):
    ours, theirs = log_softmax(actual, axis), log_softmax(expected, axis)
    return (np.exp(theirs) * (theirs - ours)).sum(axis)


def cosine(a, b):
    a, b = np.ravel(a).astype(np.float64), np.ravel(b).astype(np.float64)
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def sqnr(actual, expected):
    return 10 * np.log10(np.sum(expected**2) / np.sum((actual - expected) ** 2))


def test_classes_with_labels(cli):
    options = ("--data", EXAMPLE_SAMPLES, "--labels", EXAMPLE_LABELS, "--default", "fp16")
    report = cli.json("profile", EXAMPLE_FLOAT, *options, *QUICKLY, *asking("drop"))
    [(name, samples)] = np.load(EXAMPLE_SAMPLES).items()
    tops = peer.run_each(EXAMPLE_FLOAT, name, samples[: report["samples"]]).argmax(1)
    accuracy = 100 * np.mean(tops == np.load(EXAMPLE_LABELS)[: len(tops)])
    run = report["runs"]["target"]
    assert run["reference_metrics"] == {"accuracy": pytest.approx(accuracy)}
    assert run["metrics"]["accuracy"] == pytest.approx(accuracy - run["metrics"]["drop"])


def encoder(noise=0.0, length="length"):
    row = ["batch", length]
    return make_model(
        [
            node("Gather", ["table", "input_ids"], ["x"]),
            node("MatMul", ["x", "head"], ["last_hidden_state"]),
        ],
        [tensor_info("input_ids", row, np.int64), tensor_info("attention_mask", row, np.int64)],
        [tensor_info("last_hidden_state", [*row, N_TOKENS])],
        {"table": TABLE, "head": HEAD + np.float32(noise) * NOISE},
    )


@pytest.mark.parametrize("length", ["length", 64])
def test_cosine_pools_tokens_without_padding(cli, lines, length):
    def embed(noise, ids):
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        return peer.run(encoder(noise), feeds)["last_hidden_state"].mean(1)

    cosines = [cosine(embed(0.3, ids), embed(0, ids)) for ids in lines]
    report = profile(cli, encoder(0.3, length), encoder(0, length), "lines.txt", *asking("cosine"))
    for kind in ("unfused", "target", "builtin", "engine"):
        run = report["runs"][kind]
        assert run["metrics"]["cosine"] == pytest.approx(np.mean(cosines), abs=1e-6)
        error = np.std(cosines, ddof=1) / np.sqrt(len(cosines))
        assert run["uncertainty"]["cosine"] == pytest.approx(error, rel=1e-3)


def language_model(noise=0.0, cache_noise=0.0):
    """A state comes from the sum of the embeddings so far."""
    cache = ["batch", 1, "past_sequence_length", 16]
    return make_model(
        [
            node("Gather", ["table", "input_ids"], ["x"]),
            node("Unsqueeze", ["x", "one"], ["key"]),
            node("Concat", ["past_key_values.0.key", "key"], ["all"], axis=2),
            node("Add", ["all", "drift"], ["present.0.key"]),
            node("ReduceSum", ["past_key_values.0.key", "two"], ["before"], keepdims=0),
            node("CumSum", ["x", "axis"], ["since"]),
            node("Add", ["before", "since"], ["sum"]),
            node("Sin", ["sum"], ["state"]),
            node("MatMul", ["state", "head"], ["logits"]),
        ],
        [tensor_info("input_ids", ROW, np.int64), tensor_info("past_key_values.0.key", cache)],
        [
            tensor_info("present.0.key", ["batch", 1, "total", 16]),
            tensor_info("logits", [*ROW, N_TOKENS]),
        ],
        {
            "table": TABLE,
            "head": HEAD + np.float32(noise) * NOISE,
            "drift": np.float32(cache_noise),
            "one": np.array([1]),
            "two": np.array([2]),
            "axis": np.array(1),
        },
    )


def steps(model, ids, count):
    """The logits of the prompt, and of each greedy step."""
    session = ort.InferenceSession(model.SerializeToString())
    cache = np.zeros((1, 1, 0, 16), np.float32)
    for _ in range(count):
        cache, logits = session.run(None, {"input_ids": ids, "past_key_values.0.key": cache})
        ids = logits[:, -1:].argmax(-1)
        yield logits[0]


def test_tokens(cli, lines):
    model, reference = language_model(0.2), language_model()
    ours, theirs = ([next(steps(m, ids, 1)) for ids in lines] for m in (model, reference))

    def perplexity(logits):
        chosen = [
            log_softmax(rows)[np.arange(ids.size - 1), ids[0, 1:]]
            for rows, ids in zip(logits, lines, strict=True)
        ]
        return np.exp(-np.concatenate(chosen).mean())

    options = ("--decode-steps", 0, *asking("kl", "perplexity-rise", "agreement"))
    run = profile(cli, model, reference, "lines.txt", *options)["runs"]["target"]
    actual, expected = np.concatenate(ours), np.concatenate(theirs)
    assert run["metrics"] == pytest.approx(
        {
            "kl": divergences(actual, expected).mean(),
            "perplexity": perplexity(ours),
            "perplexity-rise": 100 * (perplexity(ours) / perplexity(theirs) - 1),
            "agreement": 100 * np.mean(actual.argmax(1) == expected.argmax(1)),
            "sqnr": sqnr(actual, expected),
        },
        rel=1e-3,
    )
    assert run["reference_metrics"]["perplexity"] == pytest.approx(perplexity(theirs), rel=1e-4)
    # A decode step reads a token that the reference chose, and not one of the text.
    again = profile(cli, model, reference, "lines.txt", *asking("perplexity-rise"))
    assert again["runs"]["target"]["metrics"]["perplexity"] == run["metrics"]["perplexity"]


@pytest.mark.parametrize("noises", [(0.004, 0), (0, 0.00002)])
def test_generation_goes_on_with_each_model_s_own_cache(cli, lines, noises):
    model, reference = language_model(*noises), language_model()

    def write(writer, ids):
        return [logits[-1].argmax() for logits in steps(writer, ids, 32)]

    kept = 100 * np.mean([write(model, ids) == write(reference, ids) for ids in lines])
    assert 0 < kept < 100
    runs = profile(cli, model, reference, "lines.txt", *asking("generation"))["runs"]
    assert runs["target"]["metrics"]["generation"] == pytest.approx(kept)
    assert runs["engine"]["metrics"]["generation"] == pytest.approx(kept)


@pytest.mark.parametrize("budget", [{"perplexity-rise": 5}, {"generation": 90, "kl": 0.1}], ids=str)
def test_a_decoder_keeps_the_budgets_of_its_config(cli, lines, budget):
    (cli.folder / "c.yaml").write_text(f"version: 1\nbudget: {budget}\n")
    common = (cli.save(language_model()), "--data", "lines.txt")
    options = ("--config", "c.yaml", "--minimize", "size", "-o", "t.yaml", *asking("agreement"))
    report = cli.json("tune", *common, *options)
    assert (report["metric"], report["budgets"]) == (next(iter(budget)), budget)
    assert report["best"]["held_out"]["metrics"]["agreement"] > 80
    assert cli.json("profile", *common, "--config", "t.yaml", *QUICKLY)["budgets"] == budget


def test_a_budget_is_not_kept_where_nothing_counts(cli):
    np.savez(
        cli.folder / "one-token.npz",
        **{"input_ids": np.array([[5], [6]]), "past_key_values.0.key": np.ones((2, 1, 3, 16), "f")},
    )
    models = language_model(), language_model()
    report = profile(cli, *models, "one-token.npz", "--budget", "perplexity-rise=5", status=1)
    assert report["runs"]["target"]["metrics"]["perplexity-rise"] is None
    assert "nothing for the metric" in report["runs"]["target"]["doubt"]


def test_a_cache_counts_only_if_it_is_named(cli, lines):
    models = language_model(0.01, cache_noise=1), language_model()
    report = profile(cli, *models, "lines.txt")
    run = report["runs"]["target"]
    assert [output["name"] for output in run["outputs"]] == ["logits"]
    assert run["sqnr_db"] == run["outputs"][0]["sqnr_db"] > 35
    assert run["prefill_ms"] == run["latency_ms"]
    assert all(report["runs"][kind]["decode_ms"] > 0 for kind in ("target", "engine", "float"))
    assert report["prompt_tokens"] == sorted(ids.size for ids in lines)[len(lines) // 2]

    named = ("--judge", "logits", "--judge", "present.0.key", "--save-config", "both.yaml")
    profile(cli, *models, "lines.txt", *named)
    run = profile(cli, *models, "lines.txt", "--config", "both.yaml")["runs"]["target"]
    assert [output["name"] for output in run["outputs"]] == ["present.0.key", "logits"]
    assert run["sqnr_db"] == run["outputs"][0]["sqnr_db"] < 3
    message = cli.error("profile", "model.onnx", "--data", "lines.txt", "--judge", "logit")
    assert "no output “logit”" in message
    assert "“logits”" in message


def segmenter(noise=0.0, n_classes=5, end=None, channels_last=False):
    weights = (HEAD + np.float32(noise) * NOISE)[:n_classes, :27].reshape(n_classes, 3, 3, 3)
    nodes = [node("Conv", ["image", "w"], ["scores"])]
    if channels_last:
        nodes = [
            node("Transpose", ["image"], ["planes"], perm=[0, 3, 1, 2]),
            node("Conv", ["planes", "w"], ["first"]),
            node("Transpose", ["first"], ["scores"], perm=[0, 2, 3, 1]),
        ]
    attributes = {"axis": 1} if end in ("Softmax", "ArgMax") else {}
    return make_model(
        [*nodes, node(end or "Identity", ["scores"], ["y"], **attributes)],
        [tensor_info("image", [1, 12, 14, 3] if channels_last else [1, 3, 12, 14])],
        [tensor_info("y", None, np.int64 if end == "ArgMax" else np.float32)],
        {"w": weights / 4},
    )


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"end": "Softmax"},
        {"end": "ArgMax"},
        {"channels_last": True},
        {"end": "Sigmoid", "n_classes": 1},
    ],
    ids=str,
)
def test_pixels(cli, kind):
    images = np.random.default_rng(1).normal(size=(6, 3, 12, 14)).astype(np.float32)
    np.save(
        cli.folder / "x.npy", images.transpose(0, 2, 3, 1) if "channels_last" in kind else images
    )
    n_classes = kind.get("n_classes", 5)
    ours, theirs = (peer.run_each(segmenter(n, n_classes), "image", images) for n in (0.2, 0))
    if n_classes == 1:
        ours, theirs = (np.concatenate([0 * logits, logits], 1) for logits in (ours, theirs))
    expected = {"agreement": 100 * np.mean(ours.argmax(1) == theirs.argmax(1))}
    if kind.get("end") != "ArgMax":
        expected["kl"] = divergences(ours, theirs, 1).mean()
    report = profile(cli, segmenter(0.2, **kind), segmenter(0, **kind), "x.npy", *asking(*expected))
    found = report["runs"]["target"]["metrics"]
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("n_classes", [1, 5])
def test_sigmoids_are_choices_of_their_own(cli, n_classes):
    def flattened(noise):
        model = segmenter(noise, n_classes, "Sigmoid")
        model.graph.node.append(node("Squeeze", ["y"], ["mask"]))
        model.graph.output[0].name = "mask"
        return model

    images = np.random.default_rng(1).normal(size=(6, 3, 12, 14)).astype(np.float32)
    np.save(cli.folder / "x.npy", images)
    ours, theirs = (peer.run_each(segmenter(n, n_classes), "image", images) for n in (0.2, 0))
    report = profile(cli, flattened(0.2), flattened(0), "x.npy", *asking("kl", "agreement"))
    found = report["runs"]["target"]["metrics"]
    pairs = (np.stack([0 * logits, logits], -1) for logits in (ours, theirs))
    assert found["kl"] == pytest.approx(divergences(*pairs).mean(), rel=1e-3)
    if n_classes == 1:
        assert found["agreement"] == pytest.approx(100 * np.mean((ours > 0) == (theirs > 0)))


@pytest.mark.parametrize(
    ("model", "metric", "cause", "fitting"),
    [
        (encoder(), "agreement", "no classes", "sqnr, cosine."),
        (encoder(), "perplexity-rise", "next token", "sqnr, cosine."),
        (language_model(), "cosine", "no embedding", "agreement, kl, perplexity-rise, generation."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_metric_that_does_not_fit_is_refused(cli, lines, model, metric, cause, fitting):
    common = (cli.save(model), "--data", "lines.txt")
    for message in (
        cli.error("profile", *common, "--metric", metric),
        cli.error("sensitivity", *common, "--metric", metric),
        cli.error(
            "tune",
            *common,
            "--budget",
            f"{metric}={1 if metric == 'cosine' else 9}",
            "-o",
            "t.yaml",
        ),
    ):
        assert all(words in " ".join(message.split()) for words in (metric, cause, fitting))


def test_profile_is_a_gate(cli, lines):
    models = encoder(0.3), encoder(), "lines.txt"
    value = profile(cli, *models, *asking("cosine"))["runs"]["engine"]["metrics"]["cosine"]
    kept, missed = (f"cosine={value + change}" for change in (-1e-4, 1e-4))
    assert profile(cli, *models, "--budget", kept)["keeps_budget"]
    assert not profile(cli, *models, "--budget", missed, status=1)["keeps_budget"]
    report = profile(cli, *models, "--budget", kept, "--min-sqnr", 20, status=1)
    assert report["budgets"] == {"cosine": pytest.approx(value - 1e-4), "sqnr": 20}

    common = ("profile", "model.onnx", "--config", "c.yaml", *QUICKLY)
    for budget in ("{cosine: 0.999}", "cosine=0.999", "[sqnr=0, cosine=0.999]"):
        text = f"version: 1\nreference: reference.onnx\nbudget: {budget}\n"
        (cli.folder / "c.yaml").write_text(text)
        result = cli(*common, "--data", "lines.txt", "--save-config", "c.yaml", status=1)
        assert "at least 0.9990: missed" in result.stdout
        assert "The budget is missed: cosine" in result.stderr
        assert budget in (cli.folder / "c.yaml").read_text()
    cli(*common, "--data", "lines.txt", "--budget", kept)
    assert "not checked" in cli(*common).stderr
    assert "--data" in cli.error("profile", "model.onnx", "--budget", kept)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("budget: {cosinus: 1}", "not a metric"),
        ("budget: {cosine: 99}", "from 0 to 1"),
        ("budget: 30", "names its metric"),
        ("metric-command: ls", "unknown"),
    ],
)
def test_wrong_budgets_in_a_config(cli, line, words):
    (cli.folder / "c.yaml").write_text(f"version: 1\n{line}\n")
    message = " ".join(cli.error("inspect", EXAMPLE_FLOAT, "--config", "c.yaml").split())
    assert words in message
    assert "line 2" in message


def two_branches():
    """“shift” adds the same large number to every class, and “choice” sets them apart."""
    rng = np.random.default_rng(2)
    return make_model(
        [
            node("MatMul", ["x", "a"], ["shift"]),
            node("MatMul", ["x", "b"], ["choice"]),
            node("Sum", ["shift", "choice"], ["y"]),
        ],
        [tensor_info("x", [1, 256])],
        [tensor_info("y", [1, 64])],
        {
            "a": np.tile(rng.normal(size=(256, 1)), 64).astype(np.float32) * 5,
            "b": rng.normal(size=(256, 64)).astype(np.float32) / 10,
        },
    )


@pytest.fixture
def branches(cli):
    np.save(cli.folder / "x.npy", np.random.default_rng(3).normal(size=(48, 256)).astype("f"))
    return cli.save(two_branches()), "--data", "x.npy"


@pytest.mark.parametrize(
    ("metric", "worst"),
    [("sqnr", "shift"), ("kl", "choice"), ("agreement", "choice")],
)
def test_sensitivity_ranks_by_what_the_metric_feels(cli, branches, metric, worst):
    report = cli.json("sensitivity", *branches, "--default", "dynamic", *asking(metric))
    first, second = report["nodes"]
    assert first["id"] == worst
    assert first["share"] > 0.9
    assert first["share"] + second["share"] == pytest.approx(1)
    assert first["spared_metrics"][metric] == pytest.approx(second["alone_metrics"][metric], 1e-3)


def test_the_search_spares_what_the_metric_feels(cli, branches):
    def tune(*budgets):
        options = [word for budget in budgets for word in ("--budget", budget)]
        report = cli.json("tune", *branches, "--minimize", "size", "-o", "t.yaml", *options)
        nodes = cli.json("inspect", "model.onnx", "--config", "t.yaml")["nodes"]
        integer = {n["id"] for n in nodes if n["precision"] not in ("fp32", "fp16")}
        return report, integer & {"shift", "choice"}

    assert tune("kl=0.00001")[1] == {"shift"}
    assert tune("sqnr=55")[1] == {"choice"}
    report, integer = tune("kl=0.00001", "sqnr=55")
    assert integer == set()
    assert (report["metric"], report["budgets"]) == ("kl", {"kl": 0.00001, "sqnr": 55})
    assert report["best"]["assured_metrics"]["kl"] <= 0.00001
    assert report["best"]["held_out"]["metrics"]["sqnr"] >= 55
    assert "budget" not in (cli.folder / "t.yaml").read_text()


JUDGE = """
import array, pathlib, sys, zipfile

def read(path):
    data = zipfile.ZipFile(path).read("y.npy")
    return array.array("f", data[data.index(b"\\n") + 1 :])

ours, theirs = map(pathlib.Path, sys.argv[1:])
errors = [
    abs(a - b)
    for path in ours.glob("*.npz")
    for a, b in zip(read(path), read(theirs / path.name), strict=True)
]
print("The last line counts.")
print(%s)
"""


def command(cli, formula):
    (cli.folder / "my judge.py").write_text(JUDGE % formula)
    return "--metric-command", shlex.join([sys.executable, "-S", "my judge.py"])


def test_command(cli, branches):
    (cli.folder / "tmp").mkdir()
    options = (*branches, "--default", "dynamic", *command(cli, "-sum(errors) / len(errors)"))
    report = cli.json("profile", *options, *QUICKLY, env={"TMPDIR": str(cli.folder / "tmp")})
    assert not list((cli.folder / "tmp").iterdir())
    samples = np.load(cli.folder / "x.npy")
    exported = cli.export(branches[0], "--default", "dynamic", "--data", "x.npy")
    ours = peer.run_each(exported, "x", samples, optimized=True)
    errors = np.abs(ours - peer.run_each(branches[0], "x", samples)).mean(1)
    run = report["runs"]["engine"]
    assert run["metrics"]["command"] == pytest.approx(-errors.mean(), rel=0.2)
    assert run["reference_metrics"]["command"] == 0
    assert 0.2 < run["uncertainty"]["command"] / (errors.std() / np.sqrt(len(errors))) < 3
    assert cli.json("sensitivity", *options)["nodes"][0]["id"] == "shift"


@pytest.mark.parametrize(
    ("formula", "budget"),
    [("1 - max(errors)", 0.7), ("1 / max(errors) if max(errors) else 'inf'", 3)],
)
def test_command_as_a_budget(cli, branches, formula, budget):
    options = (*command(cli, formula), "--budget", f"command={budget}", "--minimize", "size")
    report = cli.json("tune", *branches, *options, "-o", "t.yaml")
    assert report["best"]["held_out"]["value"] >= budget
    assert report["best"]["bytes"] < report["candidates"][0]["bytes"]
    assert not all(candidate["keeps_budget"] for candidate in report["candidates"])
    assert "judge.py" not in (cli.folder / "t.yaml").read_text()


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("./absent", "does not start"),
        ("'", "not a command"),
        ("sh -c 'echo No good >&2; exit 3'", "No good"),
        ("sh -c 'echo 0.5 points'", "not “0.5 points”"),
        ("true", "must print a number"),
    ],
)
def test_a_command_that_fails(cli, branches, program, words):
    assert words in " ".join(cli.error("profile", *branches, "--metric-command", program).split())


def test_cancel_ends_the_command(cli, branches):
    (cli.folder / "tmp").mkdir()
    options = ("--metric-command", "sh -c 'touch started; exec sleep 600'")
    env = {"TMPDIR": str(cli.folder / "tmp")}
    with cli.start("profile", *branches, *options, env=env, stderr=subprocess.DEVNULL) as process:
        wait_until((cli.folder / "started").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0
    assert not list((cli.folder / "tmp").iterdir())
