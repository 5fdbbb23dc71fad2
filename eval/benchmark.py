"""python eval/benchmark.py [--peer ADAPTER.py] [--only GROUP ...]: time each feature through every interface.

It uses a GPU if there is one. docs/performance.md says what an adapter defines.
"""

import os
import runpy
import tempfile
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args

from gan_kit.command_line import run_command

Group = Literal["outfits", "photos", "web", "load", "data", "training", "paper"]


@dataclass(frozen=True)
class Benchmark:
    """Print each job's best time and its peak memory. Compare figures within one run only."""

    peer: Path | None = None
    repeats: int = 3
    only: tuple[Group, ...] = get_args(Group)
    batch: int | None = None
    """Of the training steps. By default each preset's own."""

    def run(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            os.environ["HF_ASSETS_CACHE"] = str(Path(name, "cache"))  # so that `evaluate` finds no earlier features
            from measuring import Command, Job, cost_of

            folder, peer = Path(name), runpy.run_path(str(self.peer)) if self.peer else {}
            groups: dict[str, tuple[Any, ...]] = {
                "outfits": ("inference_jobs:outfit_jobs", peer),
                "photos": ("inference_jobs:photo_jobs", peer),
                "web": ("web_jobs:endpoint_jobs",),
                "load": ("web_jobs:load_jobs",),
                "data": ("training_jobs:data_jobs",),
                "training": ("training_jobs:fast_jobs", self.batch),
                "paper": ("training_jobs:paper_jobs", peer, self.batch),
            }
            print("| Work | ms | Pictures a second | Peak MB |\n| --- | ---: | ---: | ---: |")
            importing = [Job('`python -c "import torch"`', Command(folder, "import torch"))]
            for jobs in (
                importing,
                *(resolve_name(jobs)(folder, *rest) for jobs, *rest in map(groups.__getitem__, self.only)),
            ):
                for job in jobs:
                    costs = [cost_of(job) for _ in range(job.runs or 1 + self.repeats)]
                    seconds, peak = min(cost.seconds for cost in costs), max(cost.megabytes for cost in costs)
                    rate = f"{job.pictures / seconds:.1f}" if job.pictures else ""
                    print(f"| {job.name} | {1000 * seconds:.0f} | {rate} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    run_command(Benchmark)
