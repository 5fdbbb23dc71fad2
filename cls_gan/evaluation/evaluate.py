"""`cls-gan evaluate`: the figures of a model, through its public calls."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from torch import Tensor
from torchmetrics.functional.image import structural_similarity_index_measure
from tqdm import tqdm

from cls_gan.data.labelled import Labelled, Part
from cls_gan.data.prepare import open_labelled
from cls_gan.evaluation.judge import Judge
from cls_gan.model import ClsGAN
from gan_kit import metrics
from gan_kit.arguments import whole_number
from gan_kit.devices import best_device
from gan_kit.feature_cache import extractor_size, extractor_suffix, pooled_features
from gan_kit.tensors import to_images, to_tensor


@dataclass(frozen=True)
class Protocol:
    split: Part
    limit: int
    flips: int | None
    realism_edits: int | None
    gain: float | None
    extractor: str
    judge: str

    def __post_init__(self) -> None:
        for name, least in (("limit", 4), ("flips", 1), ("realism_edits", 2)):
            if getattr(self, name) is not None:
                whole_number(f"--{name.replace('_', '-')}", getattr(self, name), least)


@torch.no_grad()
def evaluate(name: str, data: str, protocol: Protocol) -> dict[str, Any]:
    """Figures as top-level numbers, with `intervals` and `protocol` beside them."""
    model = ClsGAN.from_pretrained(name, map_location=best_device())
    if protocol.gain is not None:
        model.config = replace(model.config, gain=protocol.gain)
    attributes, size = model.config.attributes, model.config.size
    splits = open_labelled(data, cached_assets_path("makeover", "data"))
    photos = Labelled(splits, attributes, size, protocol.split)
    if photos.subject != model.config.subject:
        raise ValueError(f"{name} edits {model.config.subject}, and {data} shows {photos.subject}")
    if len(photos) < 4:
        raise ValueError(f"the {protocol.split} part of {data} has {len(photos)} photos, and it takes four")
    judge = Judge(protocol.judge, attributes, Labelled(splits, attributes, size, "train", validate=True))
    chosen = torch.arange(min(protocol.limit, len(photos)))
    pixels, labels = photos.pixels(chosen), photos.labels[chosen]
    before = judge.verdicts(pixels)

    samples = {"judge_accuracy": _agreement(before, labels, attributes.domains)}
    samples |= _own_samples(model, pixels, labels) | _edit_samples(model, judge, pixels, labels, before, protocol.flips)
    if attributes.domains:  # what the judge says of real photos bounds what it can say of edits
        samples |= {
            f"judge_accuracy_{name}": before[labels[:, i], i].float() for i, name in enumerate(attributes.names)
        }
    figures, intervals = _realism(model, pixels, labels, protocol), {}
    for label, values in samples.items():
        if len(values):
            figures[label], intervals[label] = metrics.mean_with_interval(values)
    facts = asdict(protocol) | {"photos": len(chosen), "size": size, "gain": model.config.gain}
    return figures | {"intervals": intervals, "protocol": {k: v for k, v in facts.items() if v and k != "limit"}}


def flips_in_turn(labels: Tensor, domains: bool, index: int, count: int | None) -> Tensor:
    """The attributes to flip in photo `index`: `count` of them, going on where the photo before left off."""
    possible = (~labels).nonzero()[:, 0] if domains else torch.arange(len(labels))
    count = min(count or len(possible), len(possible))
    return possible[(index * count + torch.arange(count)) % len(possible)]


def _flipped(model: ClsGAN, picture: np.ndarray, labels: Tensor, which: Tensor) -> np.ndarray:
    requests = [{model.attributes[index]: float(~labels[index])} for index in which.tolist()]
    return np.stack(model.edit_many(picture, requests, aligned=True))  # type: ignore[arg-type]


def _agreement(verdicts: Tensor, labels: Tensor, domains: bool) -> Tensor:
    return (verdicts == labels).all(1).float() if domains else (verdicts == labels).float().mean(1)


def _similarity(first: np.ndarray, second: np.ndarray) -> Tensor:
    a, b = (to_tensor(pixels) / 2 + 0.5 for pixels in (first, second))
    return structural_similarity_index_measure(a, b, reduction="none", data_range=1.0).flatten()  # type: ignore[union-attr]


def _own_samples(model: ClsGAN, pixels: np.ndarray, labels: Tensor) -> dict[str, Tensor]:
    """What needs no judge: E_a against the labels, and the network's output for the difference l - E_a(x)."""
    attributes, rows = model.config.attributes, []
    for picture, own in zip(tqdm(pixels, "reconstructing", disable=None), labels[:, None], strict=True):
        estimates = torch.tensor([list(model.predict(picture, aligned=True).values())])
        rebuilt = np.array(to_images(model(to_tensor(picture[None], model.device), own.to(model.device).float())))
        error = torch.tensor([np.square(rebuilt / 255 - picture / 255).mean()])
        right = _agreement(attributes.verdicts(estimates.logit()), own, attributes.domains)
        rows.append(torch.cat([right, _similarity(rebuilt, picture[None]), error]))
    right, similarity, error = torch.stack(rows).float().T
    rounding = 1 / (12 * 255**2)  # an exact copy scores as 8-bit rounding would, 58.9 dB, and not infinity
    psnr = -10 * error.clamp(min=rounding).log10()
    return {"predict_accuracy": right, "reconstruction_ssim": similarity, "reconstruction_psnr": psnr}


def _edit_samples(
    model: ClsGAN, judge: Judge, pixels: np.ndarray, labels: Tensor, before: Tensor, flips: int | None
) -> dict[str, Tensor]:
    """Flip accuracy and drift. An overall figure has one value a photo, as a photo's edits are not independent."""
    attributes = model.config.attributes
    others = ~(attributes.rivals() | torch.eye(len(attributes.names), dtype=torch.bool))
    hits, drift, kept = torch.full(labels.shape, torch.nan), [], []
    for index, picture in enumerate(tqdm(pixels, "editing", disable=None)):
        which = flips_in_turn(labels[index], attributes.domains, index, flips)
        edits = _flipped(model, picture, labels[index], which)
        after = judge.verdicts(edits)
        hits[index, which] = (after[torch.arange(len(which)), which] != labels[index, which]).float()
        drift.append((after != before[index])[others[which]].float().mean())
        kept.append(_similarity(edits[:1], picture[None]))
    tried = ~hits.isnan()
    weights = len(hits) / (tried.sum(0).clamp(min=1) * tried.any(0).sum())  # so that each attribute counts the same
    samples = {"edit_accuracy": (hits * weights).nansum(1), "edit_ssim": torch.cat(kept)}
    samples["drift"] = torch.tensor([value for value in drift if not value.isnan()])
    return samples | {f"edit_accuracy_{name}": hits[tried[:, i], i] for i, name in enumerate(attributes.names)}


def _realism(model: ClsGAN, pixels: np.ndarray, labels: Tensor, protocol: Protocol) -> dict[str, float]:
    """Edits of every second photo against the real ones between them: an edit would be too like its own source."""
    sources, own, domains = pixels[::2], labels[::2], model.config.attributes.domains
    count = protocol.realism_edits or len(sources)
    each = -(-count // len(sources))
    edits = [
        _flipped(model, picture, own[i], flips_in_turn(own[i], domains, i, each)) for i, picture in enumerate(sources)
    ]
    made, real = (
        pooled_features(protocol.extractor, extractor_size(protocol.extractor), pictures)
        for pictures in (np.concatenate(edits)[:count], pixels[1::2])
    )
    suffix = extractor_suffix(protocol.extractor)
    return {
        f"fid_{suffix}": metrics.frechet_distance(made, real),
        f"kid_{suffix}_x1000": 1000 * metrics.kernel_distance(made, real),
    }
