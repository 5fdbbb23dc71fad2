"""`cls-gan evaluate`: the figures of a model through its public calls, and the same for other methods."""

from collections.abc import Mapping

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchmetrics.functional.image import structural_similarity_index_measure
from tqdm import tqdm

from cls_gan.evaluation.editors import Editor, ModelEditor
from cls_gan.evaluation.exam import Exam
from cls_gan.evaluation.judge import Judge
from cls_gan.model import ClsGAN
from gan_kit import metrics
from gan_kit.evaluation.results import MODEL, Plot, Results
from gan_kit.feature_cache import extractor_suffix, pooled_features
from gan_kit.images import contact_sheet
from gan_kit.metrics import Figure, mean_of
from gan_kit.tensors import to_tensor

STRENGTHS = (0.0, 0.4, 0.8, 1.2, 1.6, 2.0)
STRENGTH_PHOTOS = 260
SHEET_ROWS, SHEET_COLUMNS = 6, 13
ROUNDING = 1 / (12 * 255**2)  # an exact copy scores as 8-bit rounding would, 58.9 dB, and not infinity

Samples = dict[str, Tensor]


class Evaluation:
    def __init__(self, exam: Exam, extractor: str, judge: str) -> None:
        self.exam, self.extractor, self.suffix = exam, extractor, extractor_suffix(extractor)
        self.attributes = attributes = exam.attributes
        self.real = pooled_features(extractor, exam.pixels[1::2])
        self.judge = Judge(judge, attributes, exam.training)
        self.before = self.judge.verdicts(exam.pixels)
        self.others = ~(attributes.rivals() | torch.eye(len(attributes.names), dtype=torch.bool))
        self.sheets: dict[str, Image.Image] = {}

    @torch.no_grad()
    def run(self, model: ClsGAN, editors: Mapping[str, Editor]) -> Results:
        exam, names, figures = self.exam, self.attributes.names, {}
        for name, editor in editors.items():
            samples = self._flips(name, editor) | self._reconstruction(editor)
            if name == MODEL:
                samples |= self._strengths(ModelEditor(model, exam)) | self._readings(model)
            figures[name] = self._realism(editor) | {k: mean_of(values) for k, values in samples.items() if len(values)}
        protocol: dict[str, object] = {
            "split": exam.split,
            "photos": len(exam.pixels),
            "flips": exam.flips_each or "all",
        }
        protocol |= {"size": exam.size, "strength": 1.0, "gain": model.config.gain, "seed": 0}
        protocol |= {"extractor": self.extractor, "judge": self.judge.network}
        plots = [Plot("edit_accuracy", {name: f"edit_accuracy_{name}" for name in names})]
        plots += [
            Plot(f"{name} against strength", {f"{s:g}": f"{name}_at_{s:.1f}" for s in STRENGTHS}, joined=True)
            for name in ("edit_accuracy", "drift")
            if name in figures[MODEL]
        ]
        plots += [Plot(name, {"": name}) for name in (f"fid_{self.suffix}", "reconstruction_ssim") if len(editors) > 1]
        return Results(figures, protocol, self.judge.file, plots, self.sheets)

    def _judged(self, index: int, which: Tensor, edits: np.ndarray) -> tuple[Tensor, Tensor]:
        """For each edit: whether it shows its flip, and the share of the other verdicts that changed (NaN of none)."""
        after, others = self.judge.verdicts(edits), self.others[which]
        hits = after[torch.arange(len(which)), which] != self.exam.labels[index, which]
        return hits.float(), ((after != self.before[index]) & others).sum(1) / others.sum(1)

    def _flips(self, name: str, editor: Editor) -> Samples:
        """Accuracy and drift. An overall figure has one value a photo, as a photo's edits are not independent."""
        exam, names = self.exam, self.attributes.names
        hits, drift, kept, rows = torch.full(exam.labels.shape, torch.nan), [], [], []
        for index, which in enumerate(tqdm(exam.flips, name, disable=None)):
            edits, picture = editor.flipped(index, which), exam.pixels[index]
            hits[index, which], changed = self._judged(index, which, edits)
            counts = self.others[which].sum(1)
            drift.append((changed * counts).nansum() / counts.sum())
            kept.append(_similarity(edits[:1], picture[None]))
            if index < SHEET_ROWS:
                rows.append([Image.fromarray(x) for x in (picture, *edits[:SHEET_COLUMNS])])
        self.sheets[f"{name}: each photo, then its flips in turn"] = contact_sheet(rows)
        tried = ~hits.isnan()
        weights = len(hits) / (tried.sum(0).clamp(min=1) * tried.any(0).sum())  # so that each attribute counts the same
        samples = {"edit_accuracy": (hits * weights).nansum(1), "drift": _known(torch.stack(drift))}
        samples["edit_ssim"] = torch.cat(kept)
        for group, members in exam.groups().items():
            samples[f"accuracy_among_{group}"] = _known(hits[members].nanmean(1))
            samples[f"drift_among_{group}"] = _known(torch.stack(drift)[members])
        return samples | {f"edit_accuracy_{name}": _known(hits[:, i]) for i, name in enumerate(names)}

    def _strengths(self, editor: ModelEditor) -> Samples:
        """One attribute a photo, in turn, at each strength."""
        judged, rows = [], []
        for index, picture in enumerate(tqdm(self.exam.pixels[:STRENGTH_PHOTOS], "strengths", disable=None)):
            edits = editor.flipped(index, which := self.exam.in_turn(index, index, 1), STRENGTHS)
            judged.append(torch.stack(self._judged(index, which.repeat(len(STRENGTHS)), edits)))
            if index < SHEET_COLUMNS:
                rows.append([Image.fromarray(x) for x in (picture, *edits)])
        self.sheets[f"Each photo, then one flip at the strengths {STRENGTHS}"] = contact_sheet(rows)
        return {
            f"{name}_at_{strength:.1f}": _known(values)
            for name, table in zip(("edit_accuracy", "drift"), torch.stack(judged, 2), strict=True)
            for strength, values in zip(STRENGTHS, table, strict=True)
        }

    def _reconstruction(self, editor: Editor) -> Samples:
        rows = []
        for index, picture in enumerate(tqdm(self.exam.pixels, "reconstructing", disable=None)):
            if (rebuilt := editor.rebuilt(index)) is None:
                return {}
            rows.append((_similarity(rebuilt, picture[None]).item(), np.square(rebuilt / 255 - picture / 255).mean()))
        similarity, error = torch.tensor(rows).float().T
        return {"reconstruction_ssim": similarity, "reconstruction_psnr": -10 * error.clamp(min=ROUNDING).log10()}

    def _readings(self, model: ClsGAN) -> Samples:
        """`predict` and the judge against the true labels."""
        attributes, labels = self.attributes, self.exam.labels
        estimates = torch.tensor([list(model.predict(picture, aligned=True).values()) for picture in self.exam.pixels])
        samples = {
            name: (verdicts == labels).all(1) if attributes.domains else (verdicts == labels).float().mean(1)
            for name, verdicts in (
                ("predict_accuracy", attributes.verdicts(estimates.logit())),
                ("judge_accuracy", self.before),
            )
        }
        if attributes.domains:  # what the judge says of real photos bounds what it can say of edits
            samples |= {
                f"judge_accuracy_{name}": self.before[labels[:, i], i] for i, name in enumerate(attributes.names)
            }
        return samples

    def _realism(self, editor: Editor) -> dict[str, Figure]:
        """Edits of every second photo against the real ones between them: an edit would be too like its own source.

        KID takes one edit a photo, since it is unbiased only for independent samples.
        """
        edits = [editor.flipped(index, which) for index, which in self.exam.realism_flips.items()]
        made, counts = pooled_features(self.extractor, np.concatenate(edits)), torch.tensor(list(map(len, edits)))
        return {
            f"fid_{self.suffix}": metrics.frechet_distance(made, self.real, torch.repeat_interleave(counts)),
            f"kid_{self.suffix}_x1000": metrics.kernel_distance(made[counts.cumsum(0) - counts], self.real).times(1000),
        }


def _known(values: Tensor) -> Tensor:
    return values[~values.isnan()]


def _similarity(first: np.ndarray, second: np.ndarray) -> Tensor:
    a, b = (to_tensor(pixels) / 2 + 0.5 for pixels in (first, second))
    return structural_similarity_index_measure(a, b, reduction="none", data_range=1.0).flatten()  # type: ignore[union-attr]
