"""CUDA graphs of whole steps. A small network's step is thousands of short kernels, and launching them is the cost."""

from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from gan_kit.training.stage import Batch, moved

REHEARSALS = 2  # plain steps of each kind, in which cuDNN picks its kernels and the optimisers make their state

Logged = tuple[list[str], Tensor]


class Replay:
    """Records `step` once for each kind of batch, as told by its flags, and then replays it with one launch."""

    def __init__(self, step: Callable[[Batch], Logged], device: torch.device) -> None:
        self.step, self.device = step, device
        self.stream, self.pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self.seen: Counter[Hashable] = Counter()
        self.recordings: dict[Hashable, tuple[torch.cuda.CUDAGraph, Batch, Logged]] = {}

    def __call__(self, batch: Batch) -> Logged:
        kind = kind_of(batch)
        self.seen[kind] += 1
        if self.seen[kind] <= REHEARSALS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                logged = self.step(moved(batch, self.device))
            self.stream.synchronize()
            return logged
        if kind not in self.recordings:
            graph, inputs = torch.cuda.CUDAGraph(), moved(batch, self.device)
            with torch.cuda.graph(graph, self.pool, self.stream):
                self.recordings[kind] = graph, inputs, self.step(inputs)
        graph, inputs, (names, values) = self.recordings[kind]
        for name, part in batch.items():
            if isinstance(part, Tensor):
                inputs[name].copy_(part.pin_memory(), non_blocking=True)
        graph.replay()
        return names, values.clone()


def kind_of(batch: Batch) -> Hashable:
    return tuple((name, part.shape if isinstance(part, Tensor) else part) for name, part in batch.items())
