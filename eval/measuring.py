"""Times and peak memory, for the benchmarks. Linux only, since it reads /proc."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch

# A process that is started from a large one inherits its peak, so each command reports its own as it ends.
REPORT_PEAK = "import atexit, shutil; atexit.register(shutil.copyfile, '/proc/self/status', {!r})"


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the resident peak, mapped files included


class Command:
    """Python code in a process of its own."""

    def __init__(self, folder: Path, code: str, *arguments: object) -> None:
        self.folder, self.code, self.arguments = folder, code, list(map(str, arguments))

    def __call__(self) -> Cost:
        with tempfile.NamedTemporaryFile("r") as status:
            command = [sys.executable, "-c", f"{REPORT_PEAK.format(status.name)}; {self.code}", *self.arguments]
            began = time.perf_counter()
            outcome = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
            if outcome.returncode:
                raise OSError(f"{' '.join(self.arguments)} failed: {outcome.stderr[-500:]}")
            return Cost(time.perf_counter() - began, _megabytes("VmHWM", status.read()))

    @contextmanager
    def serving(self) -> Iterator[tuple[str, int]]:
        """For a command that starts a web app: its address and its process id."""
        command = [sys.executable, "-u", "-c", self.code, *self.arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=self.folder) as server:
            try:
                addresses = (found for line in server.stdout or () for found in re.findall(r"http://\S+", line))
                yield next(addresses), server.pid
            finally:
                server.terminate()


def cli(package: str, folder: Path, *arguments: object) -> Command:
    return Command(folder, f"from {package}.cli import main; main()", *arguments)


class Job(NamedTuple):
    name: str
    work: Callable[[], object]
    pictures: int = 0  # for a rate
    runs: int = 0  # if not the usual number
    server: int = 0  # the id of the process that answers, if that is not this one


def cost_of(job: Job) -> Cost:
    """A command's peak is its process's, and so is a server's. Any other is how far the job raises our memory."""
    if isinstance(job.work, Command):
        return job.work()
    process = Path("/proc", str(job.server or "self"))
    (process / "clear_refs").write_text("5")  # forgets the peak so far
    before, began = 0 if job.server else _megabytes("VmRSS", (process / "status").read_text()), time.perf_counter()
    job.work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return Cost(time.perf_counter() - began, _megabytes("VmHWM", (process / "status").read_text()) - before)


def _megabytes(field: str, status: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6
