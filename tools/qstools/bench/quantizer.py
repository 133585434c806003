"""Our all-INT8 models against those of ONNX Runtime's static quantizer, both run in ORT."""

import contextlib
import hashlib
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime as ort

from qstools.bench import ort_static
from qstools.bench.accuracy import sqnr_db
from qstools.bench.harness import Bench, print_heading, print_row, run_command
from qstools.bench.profiling import measure_cost
from qstools.bench.repairs import time_in_turns
from qstools.catalog import FLOAT_VARIANT, MODELS, Family, ZooModel
from qstools.files import atomic_path
from qstools.peer import open_session, run_samples
from qstools.samples import Samples, load_samples, save_samples

CALIBRATION_SAMPLES = 32
SCREENING_SAMPLES = 16
SLOWDOWN_LIMIT = 1.05

MEMORY_MODEL = MODELS["mobilenet"]
MEMORY_COUNTS = (10, 1000)
# The peak of one and the same command varies by less than this.
MEMORY_JITTER = 1.02


class _Contest:
    """One model's files. All but the times is kept in a folder beside the zoo."""

    def __init__(self, bench: Bench, model: ZooModel) -> None:
        self.bench = bench
        self.model = model
        self.source = model.model_path(bench.zoo, FLOAT_VARIANT)
        self.folder = bench.zoo.parent / "quantizer" / f"{model.name}.ort-{ort.__version__}"
        self.calibration = load_samples(model.samples_path(bench.zoo, "calib"), CALIBRATION_SAMPLES)
        self.held_out = load_samples(model.samples_path(bench.zoo, "eval"), bench.samples)

    def outputs(self, path: Path) -> Samples:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        kept = self.folder / f"outputs.{digest}.{self.bench.samples}.npz"
        if not kept.exists():
            save_samples(kept, run_samples(open_session(path, optimize=True), self.held_out))
        return load_samples(kept)

    def _screen(self, path: Path) -> float:
        def first(samples: Samples) -> Samples:
            return {name: array[:SCREENING_SAMPLES] for name, array in samples.items()}

        actual = run_samples(open_session(path, optimize=True), first(self.held_out))
        return float(np.nan_to_num(sqnr_db(first(self.outputs(self.source)), actual), nan=-np.inf))

    def peers_best(self) -> tuple[str, Path]:
        """Its most accurate settings on the first held-out samples, and the model with them."""
        record, best = self.folder / "screening.json", self.folder / "peer.onnx"
        scores: dict[str, float] = json.loads(record.read_text()) if record.exists() else {}

        def score(settings: ort_static.Settings) -> float:
            if str(settings) in scores:
                return scores[str(settings)]
            trial = self.folder / "trial.onnx"
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    ort_static.quantize(self.source, trial, self.calibration, settings)
                scores[str(settings)] = self._screen(trial)
            except (ValueError, AssertionError) as error:
                print(f"ORT's quantizer fails with {settings}: {error}", file=sys.stderr)
                scores[str(settings)] = -np.inf
            if trial.exists() and scores[str(settings)] == max(scores.values()):
                trial.replace(best)
            trial.unlink(missing_ok=True)
            with atomic_path(record) as scratch:
                scratch.write_text(json.dumps(scores, indent=2))
            return scores[str(settings)]

        ort_static.search(self.model, score)
        return max(reversed(scores), key=scores.__getitem__), best

    def ours(self) -> Path:
        samples, path = self.bench.scratch / "calibration.npz", self.bench.scratch / "ours.onnx"
        save_samples(samples, self.calibration)
        options = ("--default", "int8", "--calibration-data", samples, "-o", path)
        run_command(self.bench.cli_command("export", self.source, *options))
        return path

    def describe(self, path: Path) -> tuple[float, str]:
        """The SQNR, and a cell that shows it with the top-1 agreement."""
        expected, actual = self.outputs(self.source), self.outputs(path)
        decibels = sqnr_db(expected, actual)
        if self.model.family is Family.TEXT_EMBEDDER:
            return decibels, f"{decibels:.1f} dB"
        agreement = np.mean(expected["logits"].argmax(-1) == actual["logits"].argmax(-1))
        return decibels, f"{decibels:.1f} dB, {agreement:.1%}"


def _report_model(bench: Bench, model: ZooModel) -> None:
    contest = _Contest(bench, model)
    settings, theirs = contest.peers_best()
    ours = contest.ours()
    findings = json.loads(run_command([bench.cli, "inspect", ours, "--json"]))["findings"]
    n_warnings = sum(finding["severity"] != "note" for finding in findings)
    (their_db, their_cell), (our_db, our_cell) = contest.describe(theirs), contest.describe(ours)

    # The zoo's file has ORT's fastest settings, however inaccurate they are.
    timed = (contest.source, model.model_path(bench.zoo, "qdq-u8"), theirs, ours)
    times = time_in_turns(bench, timed, {name: a[:1] for name, a in contest.held_out.items()})
    met = our_db >= their_db and times[3] <= SLOWDOWN_LIMIT * times[2] and n_warnings == 0
    print_row(
        model.name,
        settings,
        their_cell,
        our_cell,
        *(f"{time:.1f}" for time in times),
        str(n_warnings),
        bench.verdict(model.name, met=met),
    )


def _report_memory(bench: Bench) -> None:
    print_heading(
        "Memory of calibration",
        f"Calibrating and exporting {MEMORY_MODEL.name} with `--default int8`. Limit: no more "
        f"on {MEMORY_COUNTS[1]} samples than on {MEMORY_COUNTS[0]}, "
        f"within {MEMORY_JITTER - 1:.0%}.",
        "Samples",
        "Seconds",
        "Peak memory, MB",
        "Within the limit",
    )
    pool = load_samples(MEMORY_MODEL.samples_path(bench.zoo, "eval"))
    source = MEMORY_MODEL.model_path(bench.zoo, FLOAT_VARIANT)
    samples, peaks = bench.scratch / "many.npz", []
    options = ("--default", "int8", "--calibration-data", samples, "-o", bench.scratch / "out.onnx")
    for count in MEMORY_COUNTS:
        save_samples(samples, {name: a[np.arange(count) % len(a)] for name, a in pool.items()})
        seconds, gigabytes = measure_cost(bench, bench.cli_command("export", source, *options))
        peaks.append(1000 * gigabytes)
        verdict = bench.verdict("calibration's memory", met=peaks[-1] <= MEMORY_JITTER * peaks[0])
        print_row(str(count), f"{seconds:.1f}", f"{peaks[-1]:.1f}", verdict if peaks[1:] else "")
    samples.unlink()


def report(bench: Bench) -> None:
    print_heading(
        "All-INT8",
        "`--default int8` against the most accurate settings of ONNX Runtime's (ORT's) static "
        f"quantizer. Both calibrate on {CALIBRATION_SAMPLES} samples, and run in ORT on "
        f"{bench.samples} others: SQNR and top-1 agreement with the float model, then "
        "milliseconds. Limits: an SQNR at least that of ORT's best, at most "
        f"{SLOWDOWN_LIMIT - 1:.0%} more time than it takes, and no warnings.",
        "Model",
        "ORT's best settings",
        "ORT's best",
        "Ours",
        "Float, ms",
        "ORT's plain, ms",
        "ORT's best, ms",
        "Ours, ms",
        "Warnings",
        "Within the limits",
    )
    for model in bench.models:
        if not bench.has_random_weights(model):
            with bench.measuring(model.name):
                _report_model(bench, model)
    if MEMORY_MODEL in bench.models:
        with bench.measuring("calibration's memory"):
            _report_memory(bench)
