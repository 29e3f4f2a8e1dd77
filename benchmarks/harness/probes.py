"""The programs that are measured. Each run of one gives named costs, where less is better."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAUNCHER = str(ROOT / "bin/dl4j-dist")
PEERS = ROOT / "benchmarks/peers"
CALL_SECONDS = "0.1"
# The second half counts. Before that, Java's compiler takes a core from one of the ranks.
TRAINING_SECONDS = "10"
LIMIT_SECONDS = 300
LINK_BITS_PER_SECOND = 1e9

Costs = dict[str, float]


class ProbeFailed(Exception):
    """A measured program failed. The message ends with its output."""


@dataclass(frozen=True)
class Probe:
    command: tuple[str, ...]
    environment: tuple[tuple[str, str], ...] = ()
    on_link: bool = False

    def with_variables(self, **variables: str) -> "Probe":
        return replace(self, environment=self.environment + tuple(variables.items()))

    def run(self) -> Costs:
        began = time.time()
        if self.on_link:
            with linked_hosts() as hosts:
                text = self._output([self._on_host(hosts, index) for index in range(2)])
        else:
            text = self._output([self.command])
        costs = parse(text)
        if "first-step-at" in costs:
            costs["start"] = costs.pop("first-step-at") - began
        return costs

    def _on_host(self, hosts: Sequence[str], index: int) -> Sequence[str]:
        enter = ["ip", "netns", "exec", hosts[index], "env", f"NCCL_HOSTID={hosts[index]}"]
        place = ["--nnodes=2", f"--node-rank={index}", "--master-addr=10.0.0.1"]
        return [*enter, *self.command[:2], *place, *self.command[2:]]

    def _output(self, commands: Sequence[Sequence[str]]) -> str:
        environment = {**os.environ, **dict(self.environment)}
        with tempfile.TemporaryFile("a+") as output:
            processes = [
                subprocess.Popen(command, env=environment, stdout=output, stderr=output)
                for command in commands
            ]
            try:
                failed = any(process.wait(LIMIT_SECONDS) != 0 for process in processes)
            except subprocess.TimeoutExpired:
                failed = True
            finally:
                for process in processes:
                    process.terminate()
                    process.wait(LIMIT_SECONDS)
            output.seek(0)
            text = output.read()
        if failed:
            raise ProbeFailed(f"{' '.join(self.command)}\n{text[-3000:]}")
        return text


def parse(text: str) -> Costs:
    """Reads "name value" lines, and the times in nccl-tests' table."""
    costs: Costs = {}
    for fields in map(str.split, text.splitlines()):
        if len(fields) == 2 and re.fullmatch(r"\d+(\.\d+)?", fields[1]):
            costs[fields[0]] = float(fields[1])
        elif len(fields) == 13 and fields[0].isdigit():
            costs[fields[0]] = float(fields[9])
            costs[fields[0] + " out of place"] = float(fields[5])
    return costs


@contextlib.contextmanager
def linked_hosts() -> Iterator[Sequence[str]]:
    """Makes two network namespaces, joined by a link of 1 Gbit/s each way."""

    def run(line: str) -> None:
        done = subprocess.run(line.split(), capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise ProbeFailed(f"{line}\n{done.stderr}Test hosts need root.")

    hosts = [f"dl4j-bench-{os.getpid()}-{index}" for index in range(2)]
    with contextlib.ExitStack() as undo:
        for host in hosts:
            run(f"ip netns add {host}")
            undo.callback(run, f"ip netns delete {host}")
        run(f"ip link add eth0 netns {hosts[0]} type veth peer name eth0 netns {hosts[1]}")
        for index, host in enumerate(hosts):
            run(f"ip -n {host} address add 10.0.0.{index + 1}/24 dev eth0")
            run(f"ip -n {host} link set lo up")
            run(f"ip -n {host} link set eth0 up")
            run(f"tc -n {host} qdisc add dev eth0 root tbf rate 1gbit burst 256kb latency 20ms")
        yield hosts


def bench(collective: str, sizes: Sequence[int], ranks: int = 2) -> Probe:
    flags = f"--np {ranks} -n 3 -w 2 --min-time {CALL_SECONDS} --sizes {','.join(map(str, sizes))}"
    return Probe((LAUNCHER, "bench", collective, *flags.split()))


def training(model: str, strategy: str, batch: int, ranks: int = 2) -> Probe:
    """The strategy "plain" is DL4J's own fit. The batch is one rank's."""
    main = "org.dl4jdist.examples.benchmark.TrainingRate"
    return Probe((LAUNCHER, "run", f"-n{ranks}", main, model, strategy, str(batch), TRAINING_SECONDS))


def algorithm_choice(sizes: Sequence[int]) -> Probe:
    program = os.path.join(os.path.dirname(__file__), os.pardir, "AlgorithmChoice.java")
    return Probe((LAUNCHER, "run", "-n1", program, *map(str, sizes)))


def on_link(one_rank: Probe) -> Probe:
    """Runs one of the two above as two nodes."""
    return replace(one_rank, on_link=True).with_variables(DL4J_DIST_TOKEN=os.urandom(16).hex())


def open_mpi(collective: str, sizes: Sequence[int], ranks: int = 2) -> Probe:
    # Counting hardware threads keeps Open MPI from yielding the processor where it need not.
    mpirun = f"mpirun -n {ranks} --use-hwthread-cpus --oversubscribe --mca pml ob1 --mca btl self,sm"
    return Probe((*mpirun.split(), "mpi_collectives", collective, CALL_SECONDS, *map(str, sizes)))


def gloo(sizes: Sequence[int]) -> Probe:
    return _torchrun("gloo_all_reduce.py", CALL_SECONDS, *map(str, sizes))


def pytorch(model: str, strategy: str, batch: int) -> Probe:
    return _torchrun("torch_rate.py", model, strategy, str(batch), TRAINING_SECONDS)


def on_two_cores(probe: Probe) -> Probe:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    return replace(probe, command=("taskset", "-c", cores, *probe.command))


def _torchrun(script: str, *arguments: str) -> Probe:
    torchrun = ("torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1")
    return Probe((*torchrun, str(PEERS / script), *arguments))
