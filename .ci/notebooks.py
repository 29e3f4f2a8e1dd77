"""DIRECTORY CHECK...: the `outputs` and the `report` of the notebooks executed there, or a live `kernel`."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jupyter_client.manager import start_new_kernel

DEADLINE = 300
WORK = Path(sys.argv[1])


def outputs(notebook: str) -> str:
    cells = json.loads((WORK / notebook).read_text())["cells"]
    shown = (output for cell in cells for output in cell.get("outputs", []))
    return "".join("".join(out.get("text") or out.get("data", {}).get("image/svg+xml", "")) for out in shown)


def expect(pattern: str, text: str) -> None:
    assert re.search(pattern, text, re.DOTALL), f"{pattern!r} is not in:\n{text[-4000:]}"


def check_outputs() -> None:
    expect(r"allReduce( +\[111, 222, 333\]){3}.*<svg", outputs("1-collectives.ipynb"))
    trained = outputs("2-data-parallel.ipynb")
    for pattern in ("step 141 of 141", r"\[rank 1\] done after 141", r"accuracy 0\.[789]", "Timeline"):
        expect(pattern, trained)
    stages = re.findall(r"zero=\d +(\d+) MiB +loss (\S+)", outputs("3-zero-memory.ipynb"))
    losses = [float(loss) for _, loss in stages]
    assert len(stages) == 4 and min(losses) > 0 and max(losses) - min(losses) < 3e-5, stages
    expect("step 60 of 60.*bubble: .*every rank holds a part", outputs("4-gpt-on-a-mesh.ipynb"))


def render(page: Path) -> tuple[str, list[str]]:
    """Returns the page as Chromium has built it, and what it wrote to its console."""
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --disable-dev-shm-usage --enable-logging=stderr --dump-dom"""
    command = ["chromium", *flags.split(), f"--user-data-dir={WORK / page.stem}.profile", page.as_uri()]
    if os.geteuid() == 0:
        command.append("--no-sandbox")
    run = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE, check=True)
    return run.stdout, [line for line in run.stderr.splitlines() if ":CONSOLE" in line]


def check_report() -> None:
    report = WORK / "fashion-mnist.html"
    page, console = render(report)
    assert not console, console
    expect("Slowest rank.*Loss.*Examples a second.*Memory.*Timeline.*</table>", page)
    broken = WORK / "broken.html"
    broken.write_text(report.read_text().replace("<path d='M", "<path d='?"))
    assert render(broken)[1], "Chromium's console cannot be heard, so its silence means nothing"


def wait_until(condition: Callable[[], bool], what: str) -> None:
    end = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < end, f"Timed out until {what}"
        time.sleep(0.1)


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


class Session:
    """IJava as it is installed, with the library added behind its own jar as `%jars` would."""

    def __init__(self) -> None:
        environment = dict(os.environ, IJAVA_CLASSPATH=os.environ["DL4J_DIST_CLASSPATH"])
        self.manager, self.client = start_new_kernel(DEADLINE, "java", env=environment, cwd=WORK)

    def run(self, code: str, until: str | None = None) -> str:
        """Returns what a cell shows by its end, or as soon as that matches `until`."""
        request, shown = self.client.execute(code), ""
        while until is None or not re.search(until, shown, re.DOTALL):
            message: dict[str, Any] = self.client.get_iopub_msg(timeout=DEADLINE)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if content.get("execution_state") == "idle":
                assert until is None, f"The cell ended early:\n{shown}"
                break
            shown += content.get("text", "") + "\n".join(content.get("traceback", []))
            shown += "".join(content.get("data", {}).values())
        return shown

    def end_ranks_by(self, action: Callable[[], object]) -> None:
        shown = self.run(
            'Ranks.of(2).run(world -> { System.out.println("pid " + ProcessHandle.current().pid() + ".");'
            " Thread.sleep(3_600_000); });",
            until=r"(pid \d+\..*){2}",
        )
        pids = [int(pid) for pid in re.findall(r"pid (\d+)\.", shown)]
        assert all(map(is_running, pids)), pids
        action()
        wait_until(lambda: not any(map(is_running, pids)), "the ranks have ended")


def check_kernel() -> None:
    session = Session()
    try:
        session.run("import org.dl4jdist.notebook.*; int divisor = 1; var worker = new Thread();")
        expect("The variable 'worker' cannot be sent", session.run("Ranks.of(2).call(w -> worker.getName())"))
        session.run("int share(int rank) { return 6 / (divisor - rank); }")
        failure = session.run("Ranks.of(2).run(world -> { share(world.rank()); world.barrier(); });")
        expect(r"Rank 1 threw java.lang.ArithmeticException.*\.share\(", failure)
        session.end_ranks_by(session.manager.interrupt_kernel)
        expect("still 6", session.run('"still " + share(0)'))
        session.end_ranks_by(session.manager.restart_kernel)
    finally:
        session.client.stop_channels()
        session.manager.shutdown_kernel(now=True)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        {"outputs": check_outputs, "report": check_report, "kernel": check_kernel}[name]()
        print(f"Checked the {name}.", flush=True)
