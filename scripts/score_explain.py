"""Scores `explain` on a folder of labelled cases: python -m scripts.score_explain FOLDER [--list]

A case is NAME.txt with NAME.json, which holds `healthy`, and `codes`: the causes of which any one is right.
Whether a fix would work takes a reader, so --list also prints the label's `cause` and `fix`.
"""

import json
from collections import Counter
from pathlib import Path

import click

from agent.findings.finding import POSSIBLE
from agent.findings.report import FAILED, Report
from coordinator.explain import explain_sources
from coordinator.explain.sources import from_file


def grade(report: Report, healthy: bool, codes: list[str]) -> str:
    if healthy:
        return "healthy, called failed" if report.verdict == FAILED else f"healthy, called {report.verdict}"
    first = next((each for each in report.findings if each.cause.code != "log.harmless"), None)
    if first is None:
        return "nothing"
    if first.cause.code in codes:
        return "right"
    if first.cause.code == "log.unexplained":
        return "only quoted"
    return "wrong, possible" if first.certainty == POSSIBLE else "wrong, surer"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--list", "listing", is_flag=True, help="Show every case.")
def main(folder: Path, listing: bool) -> None:
    grades = Counter[str]()
    for path in sorted(folder.glob("*.json")):
        label = json.loads(path.read_text())
        report = explain_sources([from_file(path.with_suffix(".txt"))])
        grades[given := grade(report, label["healthy"], label["codes"])] += 1
        if listing:
            print(f"{path.stem}: {given}")
        if listing and not label["healthy"]:
            print(f"  label: {' '.join(label['codes'])}: {label.get('cause')} Fix: {label.get('fix')}")
        for first in report.findings[: int(listing)]:
            print(f"  found: {first.cause.code}, {first.certainty}: {first.summary}. Fix: {first.advice}")
    healthy = sum(number for name, number in grades.items() if name.startswith("healthy"))
    problems = grades.total() - healthy
    print(f"The first finding names the cause: {grades['right']} of {problems}")
    print(f"Wrong, and surer than possible: {grades['wrong, surer']} of {problems}")
    print(f"Healthy logs called failed: {grades['healthy, called failed']} of {healthy}")
    print("; ".join(f"{name}: {number}" for name, number in sorted(grades.items())))


if __name__ == "__main__":
    main()
