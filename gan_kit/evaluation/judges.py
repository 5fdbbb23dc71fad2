"""A judge is named by the timm network that it is fitted on, or by the file that a report saved."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import safetensors.torch
from huggingface_hub import cached_assets_path
from safetensors import SafetensorError
from torch import nn

from gan_kit.files import write_whole

FORMAT_VERSION = 1


class JudgeSource:
    """`task` says what the judge is to judge; a file that was made for another is refused."""

    def __init__(self, name: str, task: str) -> None:
        self.network, self.task, self.file = name, task, None
        if name.endswith(".safetensors"):
            self.file = Path(name).expanduser()
            try:
                with safetensors.safe_open(self.file, "pt") as file:
                    facts = file.metadata() or {}
            except SafetensorError as error:
                raise OSError(f"{name} is truncated or damaged: {error}") from error
            if not facts.keys() >= {"network", "task", "format_version"}:
                raise ValueError(f"{name} is not a judge; `evaluate --report` saves one")
            if int(facts["format_version"]) > FORMAT_VERSION:
                raise ValueError(f"{name} has format {facts['format_version']}: upgrade makeover to read it")
            if facts["task"] != task:
                raise ValueError(f"{name} judges {facts['task']}, not {task}")
            self.network = facts["network"]

    def fill(self, learned: nn.Module, lessons: Callable[[], tuple[object, ...]], fit: Callable[[], None]) -> bytes:
        """Give `learned` its weights, by `fit` if the cache has none for these `lessons`. Returns the judge's file."""
        path = self.file
        if path is None:
            digest = hashlib.sha256(repr((FORMAT_VERSION, self.network, *lessons())).encode()).hexdigest()
            path = cached_assets_path("makeover", "judges") / f"{digest[:24]}.safetensors"
            if not path.exists():
                fit()
                write_whole(path, self._saved(learned))
        learned.load_state_dict(safetensors.torch.load_file(path))
        return self._saved(learned)

    def _saved(self, learned: nn.Module) -> bytes:
        facts = {"network": self.network, "task": self.task, "format_version": str(FORMAT_VERSION)}
        return safetensors.torch.save({k: v.cpu().contiguous() for k, v in learned.state_dict().items()}, facts)
