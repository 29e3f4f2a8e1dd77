"""PyTorch's twin of org.dl4jdist.examples.benchmark.TrainingRate, with the same models.

Usage, under torchrun: torch_rate.py (mlp | cnn | gpt) (ddp | fsdp) SAMPLES_PER_RANK SOCKET
For each number of seconds that it reads from the socket, a rank trains that long, and answers with the
median step's microseconds for each sample of all ranks, and its peak MiB.
"""

import resource
import socket
import statistics
import sys
import time

import torch
from torch import Tensor, distributed, nn

FEWEST_STEPS = 5

Workload = tuple[nn.Sequential, Tensor, Tensor]


def mlp(batch: int) -> Workload:
    layers: list[nn.Module] = []
    for inputs in (784, 1024, 1024):
        layers += [nn.Linear(inputs, 1024), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Linear(1024, 10))
    return model, torch.rand(batch, 784), torch.randint(10, (batch,))


def cnn(batch: int) -> Workload:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 16), (16, 32)):
        layers += [nn.Conv2d(inputs, outputs, 5), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(512, 128), nn.ReLU(), nn.Linear(128, 10))
    return model, torch.rand(batch, 1, 28, 28), torch.randint(10, (batch,))


class Embedding(nn.Module):
    def __init__(self, vocabulary: int, context: int, width: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, width)
        self.positions = nn.Parameter(torch.zeros(context, width))
        nn.init.normal_(self.tokens.weight, std=0.02)

    def forward(self, text: Tensor) -> Tensor:
        return self.tokens.forward(text) + self.positions


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x.add(self.mlp(x))


def gpt(batch: int) -> Workload:
    vocabulary, context, width = 96, 64, 128
    embedding, output = Embedding(vocabulary, context, width), nn.Linear(width, vocabulary)
    output.weight = embedding.tokens.weight
    blocks = [Block(width, heads=4) for _ in range(4)]
    model = nn.Sequential(embedding, *blocks, nn.LayerNorm(width), output, nn.Flatten(0, 1))
    return model, torch.randint(vocabulary, (batch, context)), torch.randint(vocabulary, (batch * context,))


def distribute(model: nn.Sequential, strategy: str) -> nn.Module:
    if strategy == "ddp":
        return nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    from torch.distributed import device_mesh, fsdp

    mesh = device_mesh.init_device_mesh("cpu", (distributed.get_world_size(),))
    for part in [*(layer for layer in model if list(layer.parameters())), model]:
        fsdp.fully_shard(part, mesh=mesh)
    return model


def main() -> None:
    name, strategy, batch, address = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]
    distributed.init_process_group("gloo")
    whole, features, labels = {"mlp": mlp, "cnn": cnn, "gpt": gpt}[name](batch)
    model = distribute(whole, strategy)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)

    def median_step(seconds: float) -> float:
        steps: list[float] = []
        spent = torch.zeros(())
        while len(steps) < FEWEST_STEPS or spent < seconds:
            began = time.perf_counter()
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(features), labels).backward()
            optimizer.step()
            steps.append(time.perf_counter() - began)
            distributed.broadcast(spent.add_(steps[-1]), 0)
        return statistics.median(steps)

    with socket.socket(socket.AF_UNIX) as harness:
        harness.connect(address)
        for seconds in harness.makefile():
            sample = median_step(float(seconds)) / (batch * distributed.get_world_size()) * 1e6
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            harness.sendall(f"{sample} {memory}\n".encode())
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
