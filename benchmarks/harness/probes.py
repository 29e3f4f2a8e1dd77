"""The command lines of the programs that are measured, ours and the peers'."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAUNCHER = str(ROOT / "bin/dl4j-dist")
PEERS = ROOT / "benchmarks/peers"
CALL_SECONDS = "0.05"
# A turn goes over its sizes this often and takes each one's median, so that one stall spoils nothing.
PASSES = 3
LINK_BITS_PER_SECOND = 10**9

# The network namespace is the harness's own, so every port is free.
_ports = itertools.count(29500)


@dataclass(frozen=True)
class Probe:
    """With `waiting_ranks` it starts once, and so many ranks wait for turns on the socket that is its
    last argument. Without, it starts anew for each turn."""

    command: tuple[str, ...]
    environment: tuple[tuple[str, str], ...] = ()
    waiting_ranks: int = 0
    on_link: bool = False

    def with_variables(self, **variables: str) -> "Probe":
        return replace(self, environment=self.environment + tuple(variables.items()))


def _passes(sizes: Sequence[int]) -> list[str]:
    return [str(size) for size in sizes] * PASSES


def bench(collective: str, sizes: Sequence[int], ranks: int = 2) -> Probe:
    flags = f"--np {ranks} -n 3 -w 2 --min-time {CALL_SECONDS} --sizes {','.join(_passes(sizes))}"
    # Every rank compiles for itself, so ranks that share cores take longer to warm up.
    warm_up = f"--jit-time={5 * max(2, ranks)}"
    return Probe((LAUNCHER, "bench", collective, warm_up, *flags.split()))


def training(model: str, strategy: str, batch: int, ranks: int = 2) -> Probe:
    """The strategy "plain" is DL4J's own fit. The batch is one rank's."""
    main = "org.dl4jdist.examples.benchmark.TrainingRate"
    return Probe((LAUNCHER, "run", f"-n{ranks}", main, model, strategy, str(batch)), waiting_ranks=ranks)


def first_steps(trainer: Probe) -> Probe:
    """Starts anew for each turn, and trains for no longer than it must."""
    return replace(trainer, command=(*trainer.command, "0"), waiting_ranks=0)


def algorithm_choice(sizes: Sequence[int]) -> Probe:
    return Probe((LAUNCHER, "run", "-n1", str(ROOT / "benchmarks/AlgorithmChoice.java"), *map(str, sizes)))


def on_link(one_rank: Probe) -> Probe:
    """Runs `bench` or `training` as two nodes."""
    two_nodes = replace(one_rank, on_link=True, waiting_ranks=2 * one_rank.waiting_ranks)
    return two_nodes.with_variables(DL4J_DIST_TOKEN=os.urandom(16).hex())


def on_two_cores(probe: Probe) -> Probe:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    return replace(probe, command=("taskset", "-c", cores, *probe.command))


def open_mpi(collective: str, sizes: Sequence[int], ranks: int = 2) -> Probe:
    # Counting hardware threads keeps Open MPI from yielding the processor where it need not.
    mpirun = f"mpirun -n {ranks} --use-hwthread-cpus --oversubscribe --mca pml ob1 --mca btl self,sm"
    return Probe((*mpirun.split(), "mpi_collectives", collective, CALL_SECONDS, *_passes(sizes)))


def gloo(sizes: Sequence[int]) -> Probe:
    return Probe(_torchrun("gloo_all_reduce.py", CALL_SECONDS, *_passes(sizes)))


def pytorch(model: str, strategy: str, batch: int) -> Probe:
    return Probe(_torchrun("torch_rate.py", model, strategy, str(batch)), waiting_ranks=2)


def _torchrun(script: str, *arguments: str) -> tuple[str, ...]:
    # A torchrun that looks at its ranks ten times a second would take time from the other side's turn.
    flags = f"--nproc-per-node=2 --master-addr=127.0.0.1 --master-port={next(_ports)} --monitor-interval=1"
    return ("torchrun", *flags.split(), str(PEERS / script), *arguments)
