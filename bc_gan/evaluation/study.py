"""A preference study, as in the paper's Table III: its folder of trials, its votes and their table."""

import io
import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy.stats import binomtest

from bc_gan.evaluation.exam import Exam
from bc_gan.evaluation.methods import Method, pictures_of
from gan_kit.evaluation.results import MODEL
from gan_kit.files import require_unused
from gan_kit.images import contact_sheet

FORMAT_VERSION = 1
PLAN, VOTES = "study.json", "votes.jsonl"


@torch.no_grad()
def create_study(folder: Path, exam: Exam, methods: Mapping[str, Method]) -> None:
    """One outfit of each method for each input. The folder appears in one step."""
    require_unused(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    draws = np.random.default_rng(exam.seed)
    with tempfile.TemporaryDirectory(prefix=".preparing-", dir=folder.parent) as scratch:
        (draft := Path(scratch, "study")).mkdir()
        for case, index in enumerate(exam.requests):
            for number, method in enumerate(methods.values()):
                made = draws.choice(pictures_of(method(index, 1, int(draws.integers(2**32))), exam))
                rows = [[Image.fromarray(garment)] for garment in (exam.held_out.given.pixels[index], made)]
                outfit = contact_sheet(rows if exam.direction == "upper-to-lower" else rows[::-1])
                outfit.save(draft / f"{case}-{number}.png")  # with no note on being generated, which would tell
        plan = {"format_version": FORMAT_VERSION, "methods": list(methods), "inputs": len(exam.requests)}
        (draft / PLAN).write_text(json.dumps(plan | {"direction": exam.direction}, indent=2) + "\n")
        (draft / VOTES).touch()
        draft.replace(folder)


class Study:
    """A trial is an input's number, and the numbers of the methods on the left and on the right. The model is 0."""

    def __init__(self, folder: Path) -> None:
        if not (folder / PLAN).is_file():
            raise FileNotFoundError(f"{folder} holds no study; to make one, give --data too")
        plan = json.loads((folder / PLAN).read_bytes())
        if plan["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{folder} has format {plan['format_version']}: upgrade makeover to open it")
        self.folder, self.methods, self.inputs = folder, plan["methods"], plan["inputs"]

    def trials(self) -> list[tuple[int, int, int]]:
        """The model against each other method on each input, in a new order and on random sides."""
        draws, rivals = np.random.default_rng(), range(1, len(self.methods))
        pairs = product(range(self.inputs), rivals)
        trials = [(case, 0, rival) if draws.integers(2) else (case, rival, 0) for case, rival in pairs]
        return [trials[index] for index in draws.permutation(len(trials))]

    def outfit(self, case: int, method: int) -> Image.Image:
        return Image.open(io.BytesIO((self.folder / f"{case}-{method}.png").read_bytes()))

    def vote(self, participant: str, case: int, chosen: int, other: int) -> None:
        row = {"participant": participant, "input": case, "chosen": self.methods[chosen], "over": self.methods[other]}
        with (self.folder / VOTES).open("a") as file:
            file.write(json.dumps(row) + "\n")

    def table(self) -> dict[str, Any]:
        """For each other method that has votes: how often the model was preferred, with Wilson's 95% interval."""
        votes = defaultdict(list)
        for row in map(json.loads, (self.folder / VOTES).read_text().splitlines()):
            votes[row["over"] if row["chosen"] == MODEL else row["chosen"]].append(row)
        table = {}
        for rival in filter(votes.__contains__, self.methods):
            outcome = binomtest(sum(row["chosen"] == MODEL for row in votes[rival]), len(votes[rival]))
            table[rival] = {
                "preference": outcome.k / outcome.n,
                "interval": list(outcome.proportion_ci(method="wilson")),
                "votes": outcome.n,
                "participants": len({row["participant"] for row in votes[rival]}),
            }
        return table
