"""Whatever edits the exam's photos: a model, or another method's folder of results."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from cls_gan.evaluation.exam import Exam
from cls_gan.model import ClsGAN
from gan_kit.devices import best_device
from gan_kit.evaluation.exchange import named_methods, read_results
from gan_kit.evaluation.results import MODEL
from gan_kit.images import list_images
from gan_kit.tensors import to_images, to_tensor


class ModelEditor:
    def __init__(self, model: ClsGAN, exam: Exam) -> None:
        self.model, self.exam = model, exam

    def flipped(self, index: int, which: Tensor, strengths: Sequence[float] = (1.0,)) -> np.ndarray:
        """One edit for each attribute and strength. At 1 the label is flipped, and at 0 it is asked for as it is."""
        labels, names = self.exam.labels[index], self.model.attributes
        requests = [{names[i]: 1 - s if labels[i] else s} for i in which.tolist() for s in strengths]
        return np.array(self.model.edit_many(self.exam.pixels[index], requests, aligned=True))

    def rebuilt(self, index: int) -> np.ndarray | None:
        """The network's output for the difference between the true label and E_a's estimate."""
        device = self.model.device
        picture, labels = to_tensor(self.exam.pixels[index, None], device), self.exam.labels[index, None]
        return np.array(to_images(self.model(picture, labels.to(device).float())))


class FolderEditor:
    """Reconstructions may be left out, but then all of them."""

    def __init__(self, folder: Path, exam: Exam) -> None:
        self.exam, self.files = exam, {path.stem: path for path in list_images(folder)}
        rebuilt = [exam.result_name(index, None) for index in range(len(exam.pixels))]
        needed = [exam.result_name(*request) for request in exam.needed()]
        needed += rebuilt if self.files.keys() & set(rebuilt) else []
        if missing := [name for name in needed if name not in self.files]:
            raise ValueError(
                f"{folder} lacks {len(missing)} of {len(needed)} results, such as {missing[0]}.png. --write-inputs, "
                "with the same --model, --data, --split, --limit, --flips and --realism-edits, lists what is needed"
            )

    def flipped(self, index: int, which: Tensor) -> np.ndarray:
        return self._read([self.exam.result_name(index, attribute) for attribute in which.tolist()])

    def rebuilt(self, index: int) -> np.ndarray | None:
        return self._read([name]) if (name := self.exam.result_name(index, None)) in self.files else None

    def _read(self, names: Sequence[str]) -> np.ndarray:
        return read_results([self.files[name] for name in names], self.exam.size, Image.Resampling.BICUBIC)


Editor = ModelEditor | FolderEditor


def gather(model: ClsGAN, others: Sequence[str], exam: Exam) -> dict[str, Editor]:
    editors: dict[str, Editor] = {MODEL: ModelEditor(model, exam)}
    for name, place in named_methods(others, model.attributes).items():
        if isinstance(place, Path):
            editors[name] = FolderEditor(place, exam)
            continue
        other = ClsGAN.from_pretrained(place, map_location=best_device())
        if (other.attributes, other.config.size) != (model.attributes, exam.size):
            raise ValueError(f"{place} has other attributes than --model, or another size")
        editors[name] = ModelEditor(other, exam)
    return editors
