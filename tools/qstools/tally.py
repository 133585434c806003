"""Prints "N passed, N failed, N skipped" for Meson's JSON log or for a JUnit XML report."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

TAP_RESULT = re.compile(r"^(ok|not ok)\b(?:.*# (SKIP|TODO))?", re.MULTILINE)
PROGRAM_OUTCOMES = {"OK": "passed", "SKIP": "skipped", "EXPECTEDFAIL": "skipped"}


def _meson_outcomes(log: Path) -> Iterator[str]:
    """Yields an outcome for each TAP case, and for each program that its cases do not explain."""
    for line in log.read_text(encoding="utf-8", errors="replace").split("\n"):
        if not line:
            continue
        program = json.loads(line)
        cases = [
            "skipped" if directive else "passed" if verdict == "ok" else "failed"
            for verdict, directive in TAP_RESULT.findall(program["stdout"] or "")
        ]
        yield from cases
        # A crash, a timeout or a leak fails the program after the last case that it reported.
        outcome = PROGRAM_OUTCOMES.get(program["result"], "failed")
        if not cases or (outcome == "failed" and outcome not in cases):
            yield outcome


def _junit_outcomes(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        yield (
            "failed"
            if tags & {"failure", "error"}
            else "skipped"
            if "skipped" in tags
            else "passed"
        )


def main() -> None:
    report = Path(sys.argv[1])
    if not report.exists():
        sys.exit(f"{report} was not written")
    counts = Counter(
        _junit_outcomes(report) if report.suffix == ".xml" else _meson_outcomes(report)
    )
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped")))


if __name__ == "__main__":
    main()
