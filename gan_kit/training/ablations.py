"""Training the variants of one run, each into a folder of its own."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gan_kit.options import TrainOptions


def train_in_turn(
    options: TrainOptions, variants: Mapping[str, Sequence[str]], train: Callable[[str, TrainOptions], bool]
) -> bool:
    """Each variant adds its settings to the user's. False if one was stopped first; `--minutes` counts for all."""
    began = time.monotonic()
    for name, settings in variants.items():
        left = options.minutes and options.minutes - (time.monotonic() - began) / 60
        if left is not None and left <= 0:
            return False
        own = replace(options, out=options.out / name, minutes=left, settings=[*options.settings, *settings])
        if not train(name, replace(own, workspace=options.out)):
            return False
    return True
