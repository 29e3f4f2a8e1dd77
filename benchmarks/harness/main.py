"""Measures this library and its peers in turns, and writes the ratios into docs/performance.md."""

import argparse
import contextlib
import signal
import sys
import time
import traceback
from pathlib import Path

import page
import report
import rows
import running
from report import Result

PUBLISHED_ROUNDS = 5


def measure(group: list[rows.Row], rounds: int) -> list[Result]:
    """Gives each probe one turn a round. The order turns round, so that drift favours neither side."""
    order = list(dict.fromkeys(probe for row in group for probe in (*row.ours.probes, *row.peer.probes)))
    measured = []
    with contextlib.ExitStack() as started:
        take_turn = {probe: started.enter_context(running.turns(probe)) for probe in order}
        for _ in range(rounds):
            measured.append({probe: take_turn[probe]() for probe in order})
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


def main() -> int:
    known = f"{', '.join(rows.GROUPS)}, headline (up to scaling), or MODEL/STRATEGY[/BATCH] such as mlp/zero=1"
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{known} (default: all)")
    rounds = f"default: {PUBLISHED_ROUNDS}; fewer leave the page as it is"
    parser.add_argument("--rounds", type=int, default=PUBLISHED_ROUNDS, metavar="N", help=rounds)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write there, and leave the page as it is")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    names = [name for asked in options.rows for name in (rows.HEADLINE if asked == "headline" else [asked])]
    try:
        groups = {
            name: list(rows.GROUPS[name]() if name in rows.GROUPS else rows.custom(name))
            for name in names or rows.GROUPS
        }
    except ValueError:
        parser.error(f"a row is one of {known}")

    # Unwinding ends the programs and removes the test hosts.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    folder = options.out or page.ROOT / "target/benchmarks"
    publishing = options.out is None and options.rounds >= PUBLISHED_ROUNDS
    failed = []
    for name, group in groups.items():
        began = time.monotonic()
        try:
            results = measure(group, options.rounds)
            print(f"{name}, in {time.monotonic() - began:.0f} s:\n\n{report.table(results)}", flush=True)
            page.save(name, results, folder)
            if publishing and name in rows.GROUPS:
                page.publish(name, results)
        except Exception as failure:  # The other groups are still worth their time.
            cause = failure if isinstance(failure, running.ProbeFailed) else traceback.format_exc()
            print(f"{name} FAILED: {cause}", file=sys.stderr, flush=True)
            failed.append(name)
    print(f"The table and the plot are in {folder}{f', and in {page.PAGE}' if publishing else ''}.")
    if failed:
        print(f"These failed, and keep their earlier figures: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
