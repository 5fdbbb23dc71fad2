"""The one training loop, for every stage of every model, on one device or many."""

import hashlib
import math
import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.tracking import get_available_trackers
from accelerate.utils import DynamoBackend, broadcast
from filelock import FileLock, Timeout
from torch import Tensor
from torch.optim import Optimizer
from tqdm import tqdm

from gan_kit.devices import best_device, has_bf16
from gan_kit.images import save_generated
from gan_kit.settings import flatten
from gan_kit.training.replay import Logged, Replay
from gan_kit.training.run_folder import RunFolder
from gan_kit.training.stage import Batch, Stage, Update, moved

LOG_STEPS = 50
CHECKPOINT_SECONDS = 180


class Trainer:
    """Trains stages into one run folder. Rerunning resumes; `minutes`, Ctrl-C and SIGTERM save and stop."""

    def __init__(
        self,
        out: Path,
        seed: int,
        minutes: float | None = None,
        precision: str | None = None,
        tracker: str | None = None,
    ) -> None:
        if precision is None and os.environ.get("ACCELERATE_MIXED_PRECISION", "no") == "no":
            precision = "bf16" if has_bf16(best_device().type) else "no"
        cpu = not (torch.cuda.is_available() or torch.backends.mps.is_available())
        if tracker and tracker not in (installed := [str(name) for name in get_available_trackers()]):
            # Accelerate would go on without it, in silence.
            raise ValueError(f"the tracker {tracker} is unknown or not installed; installed: {installed or 'none'}")
        self.accelerator = Accelerator(cpu=cpu, mixed_precision=precision, log_with=tracker, project_dir=out)
        self.scaler = self.accelerator.scaler or torch.amp.GradScaler(enabled=False)
        self.folder, self.seed = RunFolder(out), seed
        self.deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
        self.history: list[str] = []  # the stages finished so far, on which the next one builds
        self.earlier_steps = 0  # theirs in all: a tracker's steps may never fall
        torch.backends.cudnn.benchmark = True

    @contextmanager
    def running(self, settings: Mapping[str, Any]) -> Iterator[None]:
        """Hold the run folder for these settings."""
        with ExitStack() as stack:
            if self.accelerator.is_main_process:
                self.folder.path.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(self.folder.path / ".lock", timeout=0))
                except Timeout:
                    raise OSError(f"another run is training in {self.folder.path}") from None
                self.folder.claim({"seed": self.seed, **settings})
            self.accelerator.init_trackers("makeover", {key: str(value) for key, value in flatten(settings).items()})
            self.accelerator.wait_for_everyone()
            self.reseed("build")
            yield
            self.accelerator.wait_for_everyone()
            for tracker in self.accelerator.trackers:
                tracker.finish()

    def reseed(self, *context: object) -> None:
        torch.manual_seed(int.from_bytes(hashlib.sha256(repr((self.seed, *context)).encode()).digest()[:7]))

    def train(self, stage: Stage) -> bool:
        """Train a stage up to its `steps`. False if the run was stopped first."""
        phases = self.place(stage)
        step, take_step = self._restore(stage, phases), self.stepper(stage, phases)
        recent: dict[str, list[Tensor]] = defaultdict(list)
        saved_at, stop = time.monotonic(), False
        silent = not self.accelerator.is_main_process
        with self._stopping_on_signals(), tqdm(desc=stage.name, total=stage.steps, initial=step, disable=silent) as bar:
            while step < stage.steps and not stop:
                for name, value in take_step(step):
                    recent[name].append(value)
                step += 1
                bar.update()
                now = time.monotonic()
                stop, due = self._agree(now >= self.deadline, now >= saved_at + CHECKPOINT_SECONDS)
                if step % LOG_STEPS == 0 or step == stage.steps or stop or due:
                    self._log(stage, step, recent)
                    recent.clear()
                if step < stage.steps and (stop or due):
                    self._save(stage, phases, step)
                    saved_at = time.monotonic()
            if step == stage.steps:
                self._save(stage, phases, step)
                self.history.append(f"{stage.name}:{step}")
                self.earlier_steps += step
        return step == stage.steps

    def place(self, stage: Stage) -> dict[str, list[Optimizer]]:
        """Move a stage to the device, compiled if Accelerate names a backend for that. Returns its optimisers."""
        stage.to(self.accelerator.device)
        if (dynamo := self.accelerator.state.dynamo_plugin).backend != DynamoBackend.NO:
            stage.compile_parts(backend=dynamo.backend.value.lower(), mode=dynamo.mode, dynamic=False)
        return stage.optimizers()

    def stepper(
        self, stage: Stage, phases: dict[str, list[Optimizer]]
    ) -> Callable[[int], Iterator[tuple[str, Tensor]]]:
        """A function that takes the step of a given number, and returns what there is to log."""
        accelerator, learn = self.accelerator, partial(self._learn, stage, phases)
        own_graphs = accelerator.state.dynamo_plugin.mode in ("reduce-overhead", "max-autotune")
        alone = accelerator.num_processes == 1 and not self.scaler.is_enabled() and not own_graphs
        replay = Replay(learn, accelerator.device) if accelerator.device.type == "cuda" and alone else None

        def take_step(step: int) -> Iterator[tuple[str, Tensor]]:
            self.reseed(stage.name, step, accelerator.process_index)
            batch = stage.draw(step) | {"rates": torch.tensor([stage.rate_factor(phase, step) for phase in phases])}
            names, values = replay(batch) if replay else learn(moved(batch, accelerator.device))
            stage.settle(step)
            return zip(names, values, strict=True)

        return take_step

    def _learn(self, stage: Stage, phases: dict[str, list[Optimizer]], batch: Batch) -> Logged:
        rates, names, values = dict(zip(phases, batch["rates"], strict=True)), [], []
        for update in self._in_mixed_precision(stage.updates(batch)):
            self._apply(update, phases[update.phase], rates[update.phase])
            for name, value in (update.losses | update.watched).items():
                names.append(f"{update.phase}/{name}")
                values.append(value.detach().float())
        return names, torch.stack(values)

    def _in_mixed_precision(self, updates: Iterator[Update]) -> Iterator[Update]:
        while True:
            with self.accelerator.autocast():
                update = next(updates, None)
            if update is None:
                return
            yield update

    def _apply(self, update: Update, optimizers: list[Optimizer], rate_factor: Tensor) -> None:
        groups = [group for optimizer in optimizers for group in optimizer.param_groups]
        parameters = [parameter for group in groups for parameter in group["params"]]
        loss = self.scaler.scale(torch.stack([term.float() for term in update.losses.values()]).sum())
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        # Averaging here, not in a DDP wrapper, stays right for repeated forward passes and gradient penalties.
        if self.accelerator.num_processes > 1:
            flat = self.accelerator.reduce(torch.cat([gradient.flatten() for gradient in gradients]), "mean")
            gradients = flat.split([parameter.numel() for parameter in parameters])
        for parameter, gradient in zip(parameters, gradients, strict=True):
            # Fused optimisers need a gradient laid out as its parameter is.
            fits = gradient.stride() == parameter.stride() and gradient._base is None
            parameter.grad = gradient if fits else torch.empty_like(parameter).copy_(gradient.reshape(parameter.shape))
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                # On a GPU the rate is a tensor, so that a recorded step follows the schedule.
                rate = optimizer.defaults["lr"] * (rate_factor if rate_factor.is_cuda else float(rate_factor))
                group.update(lr=rate, capturable=rate_factor.is_cuda and torch.cuda.is_current_stream_capturing())
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()

    def _restore(self, stage: Stage, phases: dict[str, list[Optimizer]]) -> int:
        saved = self.folder.load_checkpoint(stage.name)
        step = 0
        if saved and saved["history"] == self.history:  # else an earlier stage was extended, and this one starts over
            step = saved["step"]
            if step > stage.steps:
                raise ValueError(f"{stage.name} is already at step {step}; --steps can be raised but not lowered")
            if saved["format_version"] == 1:  # the parts that it lacks start afresh
                saved["stage"] = stage.state_dict() | saved["stage"]
                fresh = {phase: [optimizer.state_dict() for optimizer in group] for phase, group in phases.items()}
                saved["optimizers"] = fresh | saved["optimizers"]
            stage.load_state_dict(saved["stage"])
            for phase, optimizers in phases.items():
                for optimizer, state in zip(optimizers, saved["optimizers"][phase], strict=True):
                    optimizer.load_state_dict(state)
            if saved["scaler"]:
                self.scaler.load_state_dict(saved["scaler"])
        else:
            self.reseed(stage.name, "begin")
            stage.begin()
            if self.accelerator.num_processes > 1:
                for tensor in stage.state_dict().values():
                    tensor.copy_(broadcast(tensor.contiguous()))
        if self.accelerator.is_main_process:
            self.folder.forget_after(stage.name, step)
        return step

    def _log(self, stage: Stage, step: int, recent: Mapping[str, list[Tensor]]) -> None:
        means = self.accelerator.reduce(torch.stack([torch.stack(values).mean() for values in recent.values()]), "mean")
        row = dict(zip(recent, means.tolist(), strict=True))
        self._require_finite([name for name, value in row.items() if not math.isfinite(value)], step)
        self.accelerator.log({f"{stage.name}/{name}": value for name, value in row.items()}, self.earlier_steps + step)
        if self.accelerator.is_main_process:
            self.folder.log({"stage": stage.name, "step": step} | {name: round(v, 5) for name, v in row.items()})

    def _save(self, stage: Stage, phases: dict[str, list[Optimizer]], step: int) -> None:
        state = stage.state_dict()
        self._require_finite([name for name, tensor in state.items() if not tensor.isfinite().all()], step)
        if not self.accelerator.is_main_process:
            return
        optimizers = {phase: [optimizer.state_dict() for optimizer in group] for phase, group in phases.items()}
        progress = {"step": step, "history": self.history, "scaler": self.scaler.state_dict()}
        self.folder.save_checkpoint(stage.name, {"stage": state, "optimizers": optimizers, **progress})
        with torch.no_grad():
            stage.export(step).round_to_half().save_pretrained(self.folder.model)
            self.reseed(stage.name, "preview")
            save_generated(stage.preview(), self.folder.samples / f"{stage.name}-{step:07d}.jpg")

    @staticmethod
    def _require_finite(culprits: list[str], step: int) -> None:
        if culprits:
            raise FloatingPointError(f"{culprits[0]} is not finite by step {step}; the last good checkpoint is kept")

    def _agree(self, *flags: bool) -> list[bool]:
        """Each flag as true if any process holds it so."""
        if self.accelerator.num_processes == 1:
            return list(flags)
        votes = torch.tensor(flags, dtype=torch.float32, device=self.accelerator.device)
        return [vote > 0 for vote in self.accelerator.reduce(votes, "sum").tolist()]

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def stop_soon(*_: object) -> None:
            self.deadline = -math.inf

        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, stop_soon))
            yield
