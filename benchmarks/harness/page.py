"""Where results are written: a folder for every run, and docs/performance.md for a full one."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import report
from probes import LAUNCHER, ROOT
from report import Result
from rows import HEADLINE

PAGE = ROOT / "docs/performance.md"
PLOT = ROOT / "docs/performance.svg"
# Every round behind the page, from which the plot is drawn again when only some groups are measured.
ROUNDS = ROOT / "benchmarks/results.json"


def save(name: str, results: Sequence[Result], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    groups = _replace_group(folder / "results.json", name, results)
    everything = [result for group in groups.values() for result in group]
    (folder / "results.md").write_text(report.table(everything))
    (folder / "results.svg").write_text(report.plot(list(groups.values())))


def publish(name: str, results: Sequence[Result]) -> None:
    """Rewrites what stands between one group's two markers, and the plot."""
    start, end = f"<!-- benchmarks/run {name} -->\n", "<!-- end -->\n"
    before, _, rest = PAGE.read_text().partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise LookupError(f"{PAGE} needs the lines {start.strip()} and {end.strip()} around the table")
    caption = f"`benchmarks/run {name}`, on {_machine()}."
    PAGE.write_text(f"{before}{start}\n{report.table(results)}\n{caption}\n\n{end}{after}")
    groups = _replace_group(ROUNDS, name, results)
    PLOT.write_text(report.plot([groups[each] for each in HEADLINE if each in groups]))


def _replace_group(file: Path, name: str, results: Sequence[Result]) -> dict[str, list[Result]]:
    groups = json.loads(file.read_text()) if file.exists() else {}
    groups[name] = [asdict(result) for result in results]
    file.write_text(json.dumps(groups, indent=1) + "\n")
    return {each: [Result(**fields) for fields in group] for each, group in groups.items()}


def _machine() -> str:
    def version(program: str, pattern: str) -> str:
        return _find(pattern, subprocess.check_output([program, "--version"], text=True, timeout=60))

    processor = _find(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    java, open_mpi = version(LAUNCHER, r"Java (\d+)"), version("mpirun", r"\) ([\d.]+)")
    peers = f"Open MPI {open_mpi} and PyTorch {metadata.version('torch')}"
    return f"{len(os.sched_getaffinity(0))} cores ({processor}) with JDK {java}, {peers}"


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else "unknown"
