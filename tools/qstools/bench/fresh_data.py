"""How often a search's budget holds on samples that it never saw."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.catalog import FLOAT_VARIANT, MODELS
from qstools.peer import open_session, run_samples
from qstools.samples import Array, Samples, count_samples, load_samples, save_samples

LEAST_SHARE_KEPT = 0.9


def _find_agreement(expected: Array, actual: Array, _: Samples) -> float:
    return float(100 * np.mean(expected.argmax(-1) == actual.argmax(-1)))


def _find_divergence(expected: Array, actual: Array, _: Samples) -> float:
    logs = [x - np.logaddexp.reduce(x, axis=-1, keepdims=True) for x in (expected, actual)]
    return float(np.mean(np.sum(np.exp(logs[0]) * (logs[0] - logs[1]), axis=-1)))


def find_cosine(expected: Array, actual: Array, samples: Samples) -> float:
    if expected.ndim > samples["attention_mask"].ndim:
        mask = samples["attention_mask"][..., None]
        expected, actual = (expected * mask).sum(1), (actual * mask).sum(1)
    norms = np.linalg.norm(expected, axis=-1) * np.linalg.norm(actual, axis=-1)
    return float(np.mean(np.sum(expected * actual, axis=-1) / norms))


@dataclass(frozen=True)
class Series:
    model: str
    metric: str
    budget: float
    """Plain INT8 misses it."""
    judge: Callable[[Array, Array, Samples], float]
    n_samples: int
    n_searches: int
    is_a_least_value: bool = True


SERIES = (
    Series("resnet18", "agreement", 95, _find_agreement, 240, 7),
    Series("resnet18", "kl", 0.001, _find_divergence, 96, 6, is_a_least_value=False),
    Series("minilm", "cosine", 0.998, find_cosine, 96, 7),
)


def _run(model: Path, samples: Samples) -> Array:
    return next(iter(run_samples(open_session(model, optimize=True, threads=2), samples).values()))


def _search(bench: Bench, series: Series, source: Path, samples: Samples) -> tuple[Path, float]:
    """Returns the export, and the speed-up that it promises."""
    data, config, tuned = (bench.scratch / name for name in ("data.npz", "t.yaml", "t.onnx"))
    save_samples(data, samples)
    options = ("--data", data, "--budget", f"{series.metric}={series.budget}", "-o", config)
    report = json.loads(run_command(bench.cli_command("tune", source, *options, "--json")))
    run_command(bench.cli_command("export", source, "--config", config, "-o", tuned))
    return tuned, report["candidates"][0]["latency_ms"] / report["best"]["latency_ms"]


def _report_series(bench: Bench, series: Series) -> list[bool]:
    model = MODELS[series.model]
    source = model.model_path(bench.zoo, FLOAT_VARIANT)
    parts = [load_samples(model.samples_path(bench.zoo, split)) for split in ("calib", "eval")]
    pool = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    expected = _run(source, pool)
    values, speed_ups = [], []
    for seed in range(series.n_searches):
        order = np.random.default_rng(seed).permutation(count_samples(pool))
        given, fresh = (
            {name: array[rows] for name, array in pool.items()}
            for rows in np.split(order, [series.n_samples])
        )
        tuned, speed_up = _search(bench, series, source, given)
        values.append(series.judge(expected[order[series.n_samples :]], _run(tuned, fresh), fresh))
        speed_ups.append(speed_up)
    kept = [v >= series.budget if series.is_a_least_value else v <= series.budget for v in values]
    print_row(
        series.model,
        f"{series.metric}={series.budget}",
        f"{series.n_samples} / {count_samples(pool) - series.n_samples}",
        f"{min(values):.4g} to {max(values):.4g}",
        f"{min(speed_ups):.2f} to {max(speed_ups):.2f}",
        f"{sum(kept)} of {len(kept)}",
    )
    return kept


def report(bench: Bench) -> None:
    print_heading(
        "Budgets on fresh data",
        "Each search draws its samples with another seed. Its export runs in ONNX Runtime on all "
        "the others, where NumPy computes the metric. No tolerance is given.",
        "Model",
        "Budget",
        "Samples: given / fresh",
        "On the fresh ones",
        "Speed-up",
        "Kept",
    )
    kept: list[bool] = []
    for series in SERIES:
        if MODELS[series.model] in bench.models:
            with bench.measuring(f"{series.model}, {series.metric}"):
                kept += _report_series(bench, series)
    if kept:
        verdict = bench.verdict("fresh data", met=np.mean(kept).item() >= LEAST_SHARE_KEPT)
        print(f"\n{sum(kept)} of {len(kept)} kept. At least {LEAST_SHARE_KEPT:.0%}: {verdict}")
