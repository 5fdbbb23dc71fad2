"""What a run keeps on disk: its settings, checkpoints, metrics, sample sheets and model."""

import io
import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from gan_kit.files import write_whole
from gan_kit.settings import flatten

FORMAT_VERSION = 2


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model"
        self.samples = path / "samples"
        self._settings = path / "run.json"
        self._metrics = path / "metrics.jsonl"

    def settings(self) -> dict[str, Any]:
        """Those of the run, with dotted keys; none until it has a checkpoint."""
        begun = any(self.path.glob("checkpoints/*.pt"))
        return self._readable(json.loads(self._settings.read_bytes()), self._settings) if begun else {}

    def claim(self, settings: Mapping[str, Any]) -> None:
        """Record a run's settings. Once it has a checkpoint, refuse any that differ."""
        wanted = json.loads(json.dumps(flatten(settings)))
        if not (saved := self.settings()):
            if self.model.exists():
                raise FileExistsError(f"{self.model} exists, with no checkpoint to resume from: choose another --out")
            write_whole(self._settings, json.dumps({"format_version": FORMAT_VERSION} | wanted, indent=2).encode())
            return
        if changes := [f"{k} was {saved[k]}, now {v}" for k, v in wanted.items() if saved.get(k, v) != v]:
            raise ValueError(
                f"{self.path} holds a run with other settings ({'; '.join(changes)}): choose another --out"
            )

    def load_checkpoint(self, stage: str) -> dict[str, Any] | None:
        path = self._checkpoint(stage)
        if not path.exists():
            return None
        try:
            return self._readable(torch.load(path, map_location="cpu", weights_only=True), path)
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise OSError(f"the checkpoint {path} is damaged: {error}") from error

    def save_checkpoint(self, stage: str, state: Mapping[str, Any]) -> None:
        content = io.BytesIO()  # through memory, so that a full disk is an OSError
        torch.save({"format_version": FORMAT_VERSION, **state}, content)
        write_whole(self._checkpoint(stage), content.getvalue())

    def log(self, row: Mapping[str, Any]) -> None:
        with self._metrics.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def forget_after(self, stage: str, step: int) -> None:
        """Drop the metrics of steps that are about to be trained again, and a row cut short by a kill."""
        if self._metrics.exists():
            lines = [line for line in self._metrics.read_bytes().splitlines(keepends=True) if line.endswith(b"\n")]
            kept = [line for line in lines if (row := json.loads(line))["stage"] != stage or row["step"] <= step]
            write_whole(self._metrics, b"".join(kept))

    def _checkpoint(self, stage: str) -> Path:
        return self.path / "checkpoints" / f"{stage}.pt"

    @staticmethod
    def _readable(content: dict[str, Any], path: Path) -> dict[str, Any]:
        if content["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{path} has format {content['format_version']}: upgrade makeover to resume this run")
        return content
