"""Times Gloo's in-place all-reduce on floats, the way `dl4j-dist bench --min-time` does.

Usage, under torchrun: gloo_all_reduce.py SECONDS BYTES...
Prints "bytes microseconds" for each size.
"""

import sys
import time

import torch
from torch import distributed


def seconds_per_call(values: torch.Tensor, least: float) -> float:
    for _ in range(2):
        distributed.all_reduce(values)
    calls = 3
    while True:
        distributed.barrier()
        began = time.perf_counter()
        for _ in range(calls):
            distributed.all_reduce(values)
        total = torch.tensor(time.perf_counter() - began)
        distributed.all_reduce(total)
        mean = total.item() / distributed.get_world_size()
        if mean >= least:
            return mean / calls
        calls *= 2


def main() -> None:
    distributed.init_process_group("gloo")
    for size in sys.argv[2:]:
        seconds = seconds_per_call(torch.ones(int(size) // 4), float(sys.argv[1]))
        if distributed.get_rank() == 0:
            print(size, seconds * 1e6, flush=True)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
