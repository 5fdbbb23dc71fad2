"""Runs a package's `train` in one of several processes, and saves each stage's losses and weights under its rank."""

import os
import sys
from importlib import import_module

import torch

from gan_kit.training.loop import Trainer


def recording(self, stage, train=Trainer.train):
    losses, updates = [], stage.updates

    def watched(batch):
        for update in updates(batch):
            losses.append(sum(update.losses.values()).item())
            yield update

    stage.updates = watched
    finished = train(self, stage)
    record = {"losses": losses, "parameters": [parameter.detach() for parameter in stage.parameters()]}
    torch.save(record, f"{stage.name}-{os.environ['RANK']}.pt")
    return finished


Trainer.train = recording
import_module(f"{sys.argv[1]}.cli").main(["train", *sys.argv[2:]])
