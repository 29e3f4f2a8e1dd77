"""Measures this library and its peers in turns, and writes a table and a plot of the ratios."""

import argparse
import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

import report
import rows
from probes import ROOT, ProbeFailed
from report import Result


def measure(group: list[rows.Row], rounds: int) -> list[Result]:
    """Runs each probe once a round. The order turns round, so that drift favours neither side."""
    order = list(dict.fromkeys(probe for row in group for probe in (*row.ours.probes, *row.peer.probes)))
    measured = []
    for _ in range(rounds):
        measured.append({probe: probe.run() for probe in order})
        order.reverse()
    return [
        Result(
            row.work,
            row.against,
            row.unit,
            row.at_least,
            row.at_most,
            ours=[row.ours.value(costs) for costs in measured],
            peer=[row.peer.value(costs) for costs in measured],
        )
        for row in group
    ]


def save(name: str, results: list[Result], folder: Path) -> None:
    """Replaces one group's results, and keeps the others that the folder holds."""
    file = folder / "results.json"
    groups = json.loads(file.read_text()) if file.exists() else {}
    groups[name] = [asdict(result) for result in results]
    file.write_text(json.dumps(groups, indent=1))
    everything = [Result(**fields) for group in groups.values() for fields in group]
    (folder / "results.md").write_text(report.table(everything))
    (folder / "results.svg").write_text(report.plot(everything))


def main() -> int:
    known = f"{', '.join(rows.GROUPS)}, or MODEL/STRATEGY[/BATCH] such as mlp/zero=1"
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{known} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--out", type=Path, default=ROOT / "target/benchmarks", metavar="DIR")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        groups = {
            name: list(rows.GROUPS[name]() if name in rows.GROUPS else rows.custom(name))
            for name in options.rows or rows.GROUPS
        }
    except ValueError:
        parser.error(f"a row is one of {known}")

    options.out.mkdir(parents=True, exist_ok=True)
    status = 0
    for name, group in groups.items():
        began = time.monotonic()
        try:
            results = measure(group, options.rounds)
        except ProbeFailed as failure:
            print(f"{name} FAILED: {failure}", file=sys.stderr)
            status = 1
            continue
        save(name, results, options.out)
        print(f"{name}, in {time.monotonic() - began:.0f} s:\n\n{report.table(results)}", flush=True)
    print(f"The table and the plot are in {options.out}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
