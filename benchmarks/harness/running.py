"""Runs the programs that are measured. A turn of one gives named costs, where less is better."""

import contextlib
import itertools
import os
import re
import socket
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

from probes import LINK_BITS_PER_SECOND, Probe

# While Java's compiler works, it takes a core from one of the ranks.
WARM_UP_SECONDS = 15
TURN_SECONDS = 3
LIMIT_SECONDS = 180

Costs = dict[str, float]
_link_numbers = itertools.count()


class ProbeFailed(Exception):
    """A measured program failed. The message ends with its output."""


@contextlib.contextmanager
def turns(probe: Probe) -> Iterator[Callable[[], Costs]]:
    """Gives the function that has the program take one turn. Between turns it uses no processor."""
    if not probe.waiting_ranks:
        yield lambda: _run_once(probe)
        return
    with contextlib.ExitStack() as undo:
        address = str(Path(undo.enter_context(tempfile.TemporaryDirectory()), "turns"))
        server = undo.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        job = undo.enter_context(_Job(probe, address))
        server.settimeout(0.1)
        ranks = []
        for _ in range(probe.waiting_ranks):
            rank = undo.enter_context(job.accept(server))
            rank.settimeout(LIMIT_SECONDS)
            ranks.append((rank, undo.enter_context(rank.makefile())))

        def turn(seconds: float = TURN_SECONDS) -> Costs:
            """Each cost is the worst rank's."""
            try:
                for rank, _ in ranks:
                    rank.sendall(f"{seconds}\n".encode())
                answers = [[float(word) for word in lines.readline().split()] for _, lines in ranks]
                sample, memory = map(max, zip(*answers))
            except (OSError, ValueError) as cause:
                raise job.failure("did not finish its turn") from cause
            return {"sample": sample, "memory": memory}

        turn(WARM_UP_SECONDS)
        yield turn
        for rank, _ in ranks:
            rank.shutdown(socket.SHUT_WR)
        job.wait()


def _run_once(probe: Probe) -> Costs:
    began = time.time()
    with _Job(probe) as job:
        memory = job.wait()
        costs = {"memory": memory, **_parse(job.output())}
    if "first-step-at" in costs:
        costs["start"] = costs.pop("first-step-at") - began
    return costs


def _parse(text: str) -> Costs:
    """Reads "name value" lines, and the times in nccl-tests' table. Repeats give their median."""
    values = defaultdict(list)
    for fields in map(str.split, text.splitlines()):
        if len(fields) == 2 and re.fullmatch(r"\d+(\.\d+)?", fields[1]):
            values[fields[0]].append(float(fields[1]))
        elif len(fields) == 13 and fields[0].isdigit():
            values[fields[0]].append(float(fields[9]))
            values[fields[0] + " out of place"].append(float(fields[5]))
    return {name: median(repeats) for name, repeats in values.items()}


class _Job(contextlib.ExitStack):
    """A probe's launcher, or one on each test host, and all that they print."""

    def __init__(self, probe: Probe, *arguments: str) -> None:
        super().__init__()
        self.command = [*probe.command, *arguments]
        self.launchers: list[subprocess.Popen[bytes]] = []
        with contextlib.ExitStack() as undo:
            self.log = undo.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            commands = [self.command]
            if probe.on_link:
                hosts = undo.enter_context(_linked_hosts())
                commands = [self._on_host(host, index) for index, host in enumerate(hosts)]
            undo.callback(self._end)
            environment = {**os.environ, **dict(probe.environment)}
            streams = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log}
            for command in commands:
                self.launchers.append(subprocess.Popen(command, env=environment, **streams))
            self.push(undo.pop_all())
        self.deadline = time.monotonic() + LIMIT_SECONDS

    def _on_host(self, host: str, index: int) -> list[str]:
        enter = ["ip", "netns", "exec", host, "env", f"NCCL_HOSTID={host}"]
        place = ["--nnodes=2", f"--node-rank={index}", "--master-addr=10.0.0.1"]
        return [*enter, *self.command[:2], *place, *self.command[2:]]

    def accept(self, server: socket.socket) -> socket.socket:
        while time.monotonic() < self.deadline and all(each.poll() is None for each in self.launchers):
            with contextlib.suppress(TimeoutError):
                return server.accept()[0]
        raise self.failure("did not start")

    def wait(self) -> float:
        """Returns the peak MiB of the largest process."""
        deadline, peak = time.monotonic() + LIMIT_SECONDS, 0
        for launcher in self.launchers:
            while not (ended := os.wait4(launcher.pid, os.WNOHANG))[0]:
                if time.monotonic() > deadline:
                    raise self.failure(f"did not end within {LIMIT_SECONDS} s")
                time.sleep(0.1)
            launcher.returncode = os.waitstatus_to_exitcode(ended[1])
            if launcher.returncode != 0:
                raise self.failure(f"exited with {launcher.returncode}")
            peak = max(peak, ended[2].ru_maxrss)
        return peak / 1024

    def output(self) -> str:
        self.log.seek(0)
        return self.log.read()

    def failure(self, what: str) -> ProbeFailed:
        self._end()
        return ProbeFailed(f"`{' '.join(self.command)}` {what}:\n{self.output()[-3000:]}")

    def _end(self) -> None:
        for launcher in self.launchers:
            launcher.terminate()
        for launcher in self.launchers:
            try:
                launcher.wait(10)
            except subprocess.TimeoutExpired:
                launcher.kill()


@contextlib.contextmanager
def _linked_hosts() -> Iterator[Sequence[str]]:
    """Makes two network namespaces, joined by a link of 1 Gbit/s each way."""

    def run(line: str) -> None:
        done = subprocess.run(line.split(), capture_output=True, text=True, timeout=30, check=False)
        if done.returncode != 0:
            raise ProbeFailed(f"{line}\n{done.stderr}Test hosts need root.")

    link = f"dl4j-bench-{os.getpid()}-{next(_link_numbers)}"
    hosts = [f"{link}-{index}" for index in range(2)]
    with contextlib.ExitStack() as undo:
        for host in hosts:
            run(f"ip netns add {host}")
            undo.callback(run, f"ip netns delete {host}")
        run(f"ip link add eth0 netns {hosts[0]} type veth peer name eth0 netns {hosts[1]}")
        for index, host in enumerate(hosts):
            run(f"ip -n {host} address add 10.0.0.{index + 1}/24 dev eth0")
            run(f"ip -n {host} link set lo up")
            run(f"ip -n {host} link set eth0 up")
            rate = f"rate {LINK_BITS_PER_SECOND}bit burst 256kb latency 20ms"
            run(f"tc -n {host} qdisc add dev eth0 root tbf {rate}")
        yield hosts
