"""`bc-gan evaluate`: the figures of a model, through its public `generate`."""

from typing import Any

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from torch import Tensor
from tqdm import tqdm

from bc_gan.data.outfits import Outfits, Part
from bc_gan.data.prepare import open_outfits
from bc_gan.evaluation.judge import Judge, judge_features, preference
from bc_gan.model import BCGAN
from bc_gan.steering import seed_chain
from gan_kit import metrics
from gan_kit.devices import best_device
from gan_kit.feature_cache import extractor_size, extractor_suffix, pooled_features
from gan_kit.lpips import LPIPS, Network
from gan_kit.tensors import to_tensor

DIVERSITY_BATCH = 10  # N of Eq. 7
SAMPLES_PER_DIVERSITY_BATCH = 100


@torch.no_grad()
def evaluate(
    name: str, data: str, limit: int, split: Part, seed: int, extractor: str, judge_network: str, lpips: Network
) -> dict[str, Any]:
    """Figures as top-level numbers, with `intervals` and `protocol` beside them."""
    if limit < 4:
        raise ValueError(f"--limit must be at least 4, got {limit}")
    model = BCGAN.from_pretrained(name, map_location=best_device())
    direction, size = model.config.direction, model.config.stylegan.size
    splits = open_outfits(data, cached_assets_path("makeover", "data"))
    held_out = Outfits(splits, direction, size, split)
    training = Outfits(splits, direction, size, validate=split == "validation")
    position = {garment: index for index, garment in enumerate(held_out.made.ids)}
    trained_on = torch.tensor([position[garment] for garment in training.made.ids])

    inputs = torch.randperm(len(held_out.given), generator=torch.Generator().manual_seed(seed))
    owners = inputs[torch.arange(limit) % len(inputs)].sort().values
    made = _generate(model, held_out.given.pixels, owners, seed)

    real_features, made_features = (
        pooled_features(extractor, extractor_size(extractor), x) for x in (held_out.made.pixels, made)
    )
    reference = real_features if split == "test" else real_features[trained_on]  # choosing may not see test photos
    suffix = extractor_suffix(extractor)
    figures = {
        f"fid_{suffix}": metrics.frechet_distance(made_features, reference),
        f"kid_{suffix}_x1000": 1000 * metrics.kernel_distance(made_features, reference),
    }
    samples = {
        f"precision_{suffix}": metrics.within_manifold(made_features, reference),
        f"recall_{suffix}": metrics.within_manifold(reference, made_features),
        f"nearest_training_{suffix}": metrics.nearest(made_features, real_features[trained_on]),
        f"nearest_training_{suffix}_real": metrics.nearest(real_features[trained_on], real_features[trained_on], 2),
    }

    real = judge_features(judge_network, held_out.made.pixels)
    taught = judge_features(judge_network, training.given.pixels), {k: v[trained_on] for k, v in real.items()}
    judge = Judge(*taught, training.pairs, training.pair_groups)
    given = judge_features(judge_network, held_out.given.pixels)
    samples["match_rate"] = preference(
        judge.scores(given, judge_features(judge_network, made)), owners, held_out.groups
    )
    stylists = judge.scores(given, real)[:, held_out.pairs[:, 1]]
    samples["match_rate_stylists"] = preference(stylists, held_out.pairs[:, 0], held_out.groups)

    distance, draws = LPIPS(lpips).to(model.device), np.random.default_rng(seed)
    chosen = inputs[: max(2, limit // SAMPLES_PER_DIVERSITY_BATCH)].sort().values
    batches = _generate(model, held_out.given.pixels, chosen.repeat_interleave(DIVERSITY_BATCH), seed + 1)
    real_batches = [held_out.made.pixels[draws.permutation(len(held_out.made))[:DIVERSITY_BATCH]] for _ in chosen]
    for label, groups in ((f"lpips_{lpips}", np.split(batches, len(chosen))), (f"lpips_{lpips}_real", real_batches)):
        embedded = (distance.embed(to_tensor(group, model.device)) for group in groups)
        samples[label] = torch.stack([torch.pdist(vectors).square().mean().cpu() for vectors in embedded])

    intervals = {}
    for label, values in samples.items():
        figures[label], intervals[label] = metrics.mean_with_interval(values)
    counts = {"samples": limit, "inputs": len(owners.unique()), "real": len(reference)}
    protocol = {"direction": direction, "split": split, "seed": seed, "size": size, **counts}
    return figures | {"intervals": intervals, "protocol": protocol | {"extractor": extractor, "judge": judge_network}}


def _generate(model: BCGAN, given: np.ndarray, owners: Tensor, seed: int) -> np.ndarray:
    """One picture for each entry of `owners`, which are sorted indices into `given`."""
    inputs, counts = (values.tolist() for values in owners.unique(return_counts=True))
    jobs = tqdm(
        zip(inputs, counts, seed_chain(seed, len(inputs) + 1)[1:], strict=True), "generating", len(inputs), disable=None
    )
    return np.stack(
        [np.asarray(match.image) for i, count, own in jobs for match in model.generate(given[i], count, own)]
    )
