"""Whatever gives garments for an input: a model, another method's folder, or one of the baselines that bound them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bc_gan.descriptor import Codebook, describe, descriptor_dim
from bc_gan.evaluation.exam import Exam
from bc_gan.model import BCGAN
from bc_gan.steering import seed_chain
from bc_gan.training.fitting import LOOK_WEIGHTS, LOOK_WHITENING
from gan_kit.devices import best_device
from gan_kit.evaluation.exchange import input_name, named_methods, read_results, results_by_input
from gan_kit.evaluation.results import MODEL
from gan_kit.tensors import to_images

# From an input's index, a count and a seed to uint8 pictures, or to the indices of real ones in `held_out.made`.
Method = Callable[[int, int, int], np.ndarray | Tensor]

BASELINES = ("stylegan", "real", "retrieval", "stylists")
LOOK_DIM = 32


def gather(model: BCGAN, others: Sequence[str], baselines: Sequence[str], exam: Exam) -> dict[str, Method]:
    methods: dict[str, Method] = {MODEL: partial(_generated, model, exam)}
    for name, place in named_methods(others, BASELINES).items():
        if isinstance(place, Path):
            methods[name] = _from_folder(place, exam)
            continue
        other = BCGAN.from_pretrained(place, map_location=best_device())
        if other.config.direction != exam.direction:
            raise ValueError(f"{place} is {other.config.direction}, and --model is {exam.direction}")
        methods[name] = partial(_generated, other, exam)
    bounds: dict[str, Method] = {
        "stylegan": lambda _, count, seed: _unmatched(model, count, seed),
        "real": lambda _, count, seed: exam.trained_on[_shuffled(len(exam.trained_on), seed)[:count]],
        "retrieval": _retrieval(exam),
        "stylists": lambda index, *_: exam.held_out.pairs[exam.held_out.pairs[:, 0] == index, 1],
    }
    return methods | {name: bounds[name] for name in baselines}


def pictures_of(drawn: np.ndarray | Tensor, exam: Exam) -> np.ndarray:
    return drawn if isinstance(drawn, np.ndarray) else exam.held_out.made.pixels[drawn.numpy()]


def _shuffled(count: int, seed: int) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed))


def _generated(model: BCGAN, exam: Exam, index: int, count: int, seed: int) -> np.ndarray:
    matches = model.generate(exam.held_out.given.pixels[index], count, seed)
    return np.array([match.image.resize((exam.size,) * 2, Image.Resampling.LANCZOS) for match in matches])


def _unmatched(model: BCGAN, count: int, seed: int) -> np.ndarray:
    return np.array(to_images(model.stylegan(*model.draw_noise(seed_chain(seed, count)))))


def _from_folder(folder: Path, exam: Exam) -> Method:
    found, files = results_by_input(folder), {}
    for index, count in exam.needed().items():
        files[index] = found[name := input_name(index, exam.held_out.given.pixels[index])]
        if len(files[index]) < count:
            raise ValueError(
                f"{folder} has {len(files[index])} results for the input {name}, and it takes {count}. "
                "--write-inputs, with the same --model, --data, --split, --limit and --seed, lists what is needed"
            )
    return lambda index, count, _: read_results(files[index][:count], exam.size, Image.Resampling.LANCZOS)


def _retrieval(exam: Exam) -> Method:
    """The partners of the training garments that look most like the input, by features that the judge does not use."""

    @cache
    def looks() -> list[Tensor]:
        sides = exam.training.given, exam.held_out.given
        described = [side.measured(describe, torch.device("cpu")) for side in sides]
        codebook = Codebook(descriptor_dim(), LOOK_DIM)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            codebook.fit(described[0], LOOK_WEIGHTS, LOOK_WHITENING)
        return [codebook(groups) for groups in described]

    def retrieve(index: int, count: int, _: int) -> Tensor:
        (known, asked), pairs = looks(), exam.training.pairs
        partners = pairs[(known - asked[index]).norm(dim=1)[pairs[:, 0]].argsort(stable=True), 1]
        return exam.trained_on[list(dict.fromkeys(partners.tolist()))[:count]]

    return retrieve
