"""What is compared with what, and the target for each. A group's rows share their runs."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import probes
from probes import Probe
from running import Costs

KIB, MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Side:
    """The least of one cost over some probes, or a constant where there are none."""

    probes: Sequence[Probe]
    cost: str = ""
    constant: float = 0

    def value(self, measured: Mapping[Probe, Costs]) -> float:
        return min((measured[probe][self.cost] for probe in self.probes), default=self.constant)


@dataclass(frozen=True)
class Row:
    """Our speed over the peer's must be `at_least` so much, or our cost over the peer's `at_most`."""

    work: str
    ours: Side
    against: str
    peer: Side
    unit: str = "us"
    at_least: float | None = None
    at_most: float | None = None


def _size(size: int) -> str:
    if size >= MIB:
        return f"{size / MIB:.4g} MiB"
    return f"{size // KIB} KiB" if size >= KIB else f"{size} B"


def _at(size: int, *measured: Probe) -> Side:
    return Side(measured, str(size))


def _versus(work: str, ours: Probe, against: str, peer: Probe, target: float | None) -> Row:
    """A training row."""
    return Row(work, Side([ours], "sample"), against, Side([peer], "sample"), "samples/s", target)


def all_reduce() -> Iterator[Row]:
    sizes = [8, KIB, 64 * KIB, MIB, 25 * MIB, 128 * MIB]
    ours, peer = probes.bench("all_reduce", sizes), probes.open_mpi("all_reduce", sizes)
    for size in sizes:
        least, most = (2.2, None) if size > KIB else (None, 3)
        work = f"all_reduce, {_size(size)}"
        yield Row(work, _at(size, ours), "Open MPI", _at(size, peer), at_least=least, at_most=most)


def collectives() -> Iterator[Row]:
    sizes = [MIB, 25 * MIB]
    for name in ("all_gather", "reduce_scatter", "broadcast", "alltoall"):
        ours, peer = probes.bench(name, sizes), probes.open_mpi(name, sizes)
        for size in sizes:
            side = Side([ours], str(size) if name == "broadcast" else f"{size} out of place")
            yield Row(f"{name}, {_size(size)}", side, "Open MPI", _at(size, peer), at_least=1)


def tcp() -> Iterator[Row]:
    targets = {KIB: 10, 25 * MIB: 1.3}
    ours = probes.bench("all_reduce", [*targets]).with_variables(NCCL_SHM_DISABLE="1")
    peer = probes.gloo([*targets])
    for size, target in targets.items():
        work = f"all_reduce on TCP, {_size(size)}"
        yield Row(work, _at(size, ours), "Gloo", _at(size, peer), at_least=target)


def mlp() -> Iterator[Row]:
    plain, ours = probes.training("mlp", "plain", 256, ranks=1), probes.training("mlp", "", 256)
    yield _versus("MLP", ours, "plain DL4J", plain, 2.8)
    yield _versus("MLP", ours, "PyTorch DDP", probes.pytorch("mlp", "ddp", 256), 1.1)
    sharded = probes.training("mlp", "zero=3", 256)
    yield _versus("MLP, zero=3", sharded, "PyTorch FSDP", probes.pytorch("mlp", "fsdp", 256), 1.5)
    yield _versus("MLP, 1 rank", probes.training("mlp", "", 256, ranks=1), "plain DL4J", plain, 1)


def launch() -> Iterator[Row]:
    ours = Side([probes.first_steps(probes.training("mlp", "", 256))], "start")
    yield Row("launch to the MLP's first step", ours, "4 s", Side([], constant=4), "s", at_most=1)


def zero() -> Iterator[Row]:
    plain, replicated = probes.training("mlp", "plain", 256, ranks=1), probes.training("mlp", "", 256)
    yield _versus("MLP, zero=1", probes.training("mlp", "zero=1", 256), "data parallel", replicated, 1)
    yield _versus("MLP, zero=3", probes.training("mlp", "zero=3", 256), "plain DL4J", plain, 1.3)


def _model(name: str, batch: int) -> Iterator[Row]:
    ours, plain = probes.training(name, "", batch), probes.training(name, "plain", batch, ranks=1)
    yield _versus(name.upper(), ours, "plain DL4J", plain, 1.7)
    yield _versus(name.upper(), ours, "PyTorch DDP", probes.pytorch(name, "ddp", batch), None)


def _split(work: str, model: str, strategy: str, batch: int, target: float) -> Iterator[Row]:
    """Both ranks work on the whole batch, so plain DL4J gets the same one."""
    ours = probes.training(model, strategy, batch // 2)
    plain = probes.training(model, "plain", batch, ranks=1)
    yield _versus(f"{work}, {strategy}", ours, "plain DL4J", plain, target)
    memory = f"{work}, {strategy}, memory of a rank"
    yield Row(memory, Side([ours], "memory"), "plain DL4J", Side([plain], "memory"), "MiB")


def pipeline() -> Iterator[Row]:
    yield from _split("deep MLP", "square:1024:12", "pp=2,micro=8", 1024, 1.3)
    for schedule, most in (("1f1b", 1.15), ("gpipe", None)):
        few, many = (
            Side([probes.training("square:256:32", f"pp=2,micro={n},schedule={schedule}", 64 * n)], "memory")
            for n in (4, 32)
        )
        yield Row(f"memory with 32 micro-batches, {schedule}", many, "4 as large", few, "MiB", at_most=most)


def link() -> Iterator[Row]:
    size = 25 * MIB
    ours = probes.on_link(probes.bench("all_reduce", [size], ranks=1))
    wire = Side([], constant=size * 8 / probes.LINK_BITS_PER_SECOND * 1e6)
    yield Row(f"all_reduce on 1 Gbit, {_size(size)}", _at(size, ours), "the link", wire, at_least=0.93)
    overlapped, serial = (
        Side([probes.on_link(probes.training("mlp", strategy, 672, ranks=1))], "sample")
        for strategy in ("", "overlap=false")
    )
    yield Row("MLP on 1 Gbit", overlapped, "no overlap", serial, "samples/s", at_most=0.8)


def scaling() -> Iterator[Row]:
    """The smaller side already outgrows the cache."""
    small, large = 32 * MIB, 320 * MIB
    shorter, longer = (probes.bench("all_reduce", [size]) for size in (small, large))
    yield Row("10 times the message", _at(large, longer), _size(small), _at(small, shorter), at_most=11)
    yield _tenfold("the message, memory", longer, _size(small), shorter, "memory", "MiB")
    base = probes.training("square:1024:3", "", 64)
    for what, model in (("parameters", "square:3238:3"), ("layers", "square:1024:30")):
        larger = probes.training(model, "", 64)
        yield _tenfold(f"the {what}", larger, "3 layers of 1024", base, "sample", "samples/s")
        yield _tenfold(f"the {what}, memory", larger, "3 layers of 1024", base, "memory", "MiB")


def _tenfold(what: str, larger: Probe, against: str, smaller: Probe, cost: str, unit: str) -> Row:
    return Row(f"10 times {what}", Side([larger], cost), against, Side([smaller], cost), unit, at_most=11)


def choice() -> Iterator[Row]:
    sizes = [8, 4 * KIB, 64 * KIB, MIB, 8 * MIB]
    for transport, disabled in (("shared memory", "0"), ("TCP", "1")):
        both = [probes.algorithm_choice(sizes).with_variables(NCCL_SHM_DISABLE=disabled)]
        for size in sizes:
            work = f"automatic choice on {transport}, {_size(size)}"
            ours, best = Side(both, f"automatic-{size}"), Side(both, f"forced-{size}")
            yield Row(work, ours, "best forced", best, at_most=1.25)


def crowded() -> Iterator[Row]:
    sizes = [KIB, MIB]
    ours = probes.on_two_cores(probes.bench("all_reduce", sizes, ranks=8))
    peer = probes.on_two_cores(probes.open_mpi("all_reduce", sizes, ranks=8))
    for size in sizes:
        work = f"all_reduce, 8 ranks on 2 cores, {_size(size)}"
        yield Row(work, _at(size, ours), "Open MPI", _at(size, peer))


def trace() -> Iterator[Row]:
    """Each step is a call of fit, after which spans go to rank 0: the dearest way to be traced."""
    file = os.path.join(tempfile.gettempdir(), f"dl4j-dist-benchmark-{os.getuid()}.json")
    for model, batch in (("mlp", 256), ("gpt", 16)):
        off = probes.training(model, "", batch)
        on = Side([off.with_variables(DL4J_DIST_TRACE=file)], "sample")
        yield Row(f"{model.upper()}, traced", on, "not traced", Side([off], "sample"), "samples/s", at_most=1.02)


def custom(name: str) -> Iterator[Row]:
    """MODEL/STRATEGY[/BATCH], against plain DL4J."""
    model, strategy, batch = (name + "/256").split("/")[:3]
    plain = probes.training(model, "plain", int(batch), ranks=1)
    yield _versus(name, probes.training(model, strategy, int(batch)), "plain DL4J", plain, None)


HEADLINE: dict[str, Callable[[], Iterator[Row]]] = {
    "all_reduce": all_reduce,
    "collectives": collectives,
    "tcp": tcp,
    "link": link,
    "mlp": mlp,
    "cnn": lambda: _model("cnn", 64),
    "gpt": lambda: _model("gpt", 16),
    "launch": launch,
    "scaling": scaling,
}
GROUPS = HEADLINE | {
    "zero": zero,
    "tensor": lambda: _split("wide MLP", "square:2048:4", "tp=2", 256, 1.5),
    "pipeline": pipeline,
    "trace": trace,
    "choice": choice,
    "crowded": crowded,
}
