"""What a model hands to the training loop."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.optim import Optimizer

from gan_kit.hub import HubModel

Batch = dict[str, Any]  # tensors, and flags that say which parts of a step are due


def moved(batch: Batch, device: torch.device | str) -> Batch:
    return {name: part.to(device) if isinstance(part, Tensor) else part for name, part in batch.items()}


@dataclass
class Update:
    """One gradient step: the sum of `losses` trains the phase's parameters, and no others."""

    phase: str
    losses: dict[str, Tensor]
    watched: dict[str, Tensor] = field(default_factory=dict)  # only logged


class Stage(nn.Module):
    """Some networks, and how one step trains them.

    The module's state and its optimisers' are the checkpoint. Randomness comes from torch's global generator,
    which the loop seeds from the run's seed, the step and the rank.
    """

    name: str
    steps: int
    compilable: tuple[str, ...] = ()  # its modules and methods that keep their shapes and need no second derivative

    def optimizers(self) -> dict[str, list[Optimizer]]:
        """The optimisers of each phase. Called once the stage is on its device."""
        raise NotImplementedError

    def begin(self) -> None:
        """Fill the buffers that derive from the data. Not called when a checkpoint holds them."""

    def compile_parts(self, **options: Any) -> None:
        """Hand the `compilable` parts to `torch.compile`. The checkpoint's names stay as they are."""
        for name in self.compilable:
            if isinstance(part := getattr(self, name), nn.Module):
                part.compile(**options)
            else:
                setattr(self, name, torch.compile(part, **options))

    def rate_factor(self, phase: str, step: int) -> float:
        """The schedule. It may not depend on `steps`, so that extending a run equals having asked for more."""
        return 1.0

    def draw(self, step: int) -> Batch:
        """The host's part of a step: its data, and all that depends on its number."""
        raise NotImplementedError

    def updates(self, batch: Batch) -> Iterator[Update]:
        """The device's part. The loop applies each update before it asks for the next.

        A GPU replays a recording of it, so it may neither read a value back nor use a tensor or a draw of the host.
        """
        raise NotImplementedError

    def settle(self, step: int) -> None:
        """What follows a step, and is not recorded: the running averages."""

    def preview(self) -> Image.Image:
        raise NotImplementedError

    def export(self, step: int) -> HubModel:
        """A copy of the model as users would load it now."""
        raise NotImplementedError
