"""The small supervised parts around BC-GAN: looks, scorer and guide. They are fitted once, before the encoder."""

from collections import Counter
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bc_gan.colours import colour_shares
from bc_gan.data.outfits import Garments, Outfits
from bc_gan.descriptor import SEMANTICS_SIZE, Codebook, describe
from bc_gan.encoders import ImageEncoder
from bc_gan.guide import haze, silhouette
from bc_gan.network import BCGANNetwork
from bc_gan.perceptrons import perceptron
from bc_gan.scorer import Scorer
from gan_kit.arguments import name_key
from gan_kit.backbones import PooledFeatures
from gan_kit.devices import fast_precision
from gan_kit.tensors import gathered

LOOK_WEIGHTS = {"outline": 1.0, "colour": 1.0, "spread": 0.6, "relief": 0.3, "texture": 0.5}
LOOK_WHITENING = 0.3
CATEGORY_WEIGHTS = {"outline": 0.6, "relief": 0.4, "semantics": 1.0}
CATEGORY_COMPONENTS = 96
MIN_CATEGORY_SHARE = 0.04  # a rarer category is too seldom drawn to steer towards
HAZY_SHARE = 0.04  # `generate` redraws this share of the pictures
SCORER_NOISE, CATEGORY_NOISE, SIDE_NOISE = 0.5, 0.8, 0.4
CALIBRATION_GARMENTS = 1024
EPOCHS, BATCH, RATE = 60, 128, 0.003

Groups = dict[str, Tensor]


def fit_helpers(model: BCGANNetwork, outfits: Outfits, samples: int, semantics: str) -> tuple[Tensor, Tensor]:
    """Fit them all, the guide to `samples` of the StyleGAN. Returns the looks of the given and the made garments."""
    given, made = (side.measured(describe, model.device) for side in (outfits.given, outfits.made))
    for look, described in ((model.given_look, given), (model.made_look, made)):
        if not look.codebook.fitted:  # else it came with `--init`, whose encoder depends on it
            look.codebook.fit(described, LOOK_WEIGHTS, LOOK_WHITENING)
    given_looks, made_looks = model.given_look.codebook(given), model.made_look.codebook(made)
    fit_scorer(model.scorer, given_looks[outfits.pairs[:, 0]], made_looks[outfits.pairs[:, 1]], outfits.pair_groups)
    w = model.stylegan.mapping(torch.randn(samples, model.config.stylegan.z_dim, device=model.device))
    _fit_foresight(model, w, _category_classifier(outfits.made, model.config.categories, semantics, model.device))
    _fit_side(model, outfits)
    if isinstance(model.encoder, ImageEncoder) and not model.encoder.centre.any():
        model.encoder.centre.copy_(w.mean(0))
    return given_looks, made_looks


def fit_scorer(scorer: Scorer, given: Tensor, made: Tensor, groups: Tensor) -> None:
    """From the looks and groups of pairs: each garment is to pick its partner among those of its group in a batch."""

    def loss(rows: Tensor) -> Tensor:
        affinities = scorer(_noisy(given[rows], SCORER_NOISE), _noisy(made[rows], SCORER_NOISE))
        affinities = affinities.masked_fill((groups[rows, None] != groups[rows]).to(given.device), -torch.inf)
        return -(affinities.log_softmax(0).diag() + affinities.log_softmax(1).diag()).mean()

    _fit(scorer, len(given), loss)
    scorer.calibrate(*(looks[torch.randperm(len(looks))[:CALIBRATION_GARMENTS]] for looks in (given, made)))


def common_categories(garments: Garments) -> tuple[str, ...]:
    """The categories that `generate` can be steered to, each in its first spelling."""
    spelling = {name_key(name): name for name in reversed(garments.categories) if name}
    counts = Counter(name_key(name) for name in garments.categories if name)
    return tuple(sorted(spelling[key] for key, count in counts.items() if count >= MIN_CATEGORY_SHARE * len(garments)))


def _fit_foresight(model: BCGANNetwork, w: Tensor, classify: Callable[[Tensor], Tensor]) -> None:
    def measure(part: Tensor) -> Groups:
        pictures, matte = model.stylegan.synthesis.paint(part)
        described = describe(pictures := pictures.clamp(-1, 1))
        look, colours = model.made_look.codebook(described), colour_shares(pictures)
        return {"look": look, "colours": colours, "category": classify(pictures), "haze": haze(matte)}

    drawn = gathered(map(measure, w.split(8)), len(w))

    def loss(rows: Tensor) -> Tensor:
        look, colours, category = model.guide(w[rows])
        named = F.cross_entropy(colours, drawn["colours"][rows]) + F.cross_entropy(category, drawn["category"][rows])
        return 4 * F.smooth_l1_loss(look, drawn["look"][rows]) + named

    _fit(model.guide.foresight, len(w), loss)
    model.guide.haze_limit.copy_(drawn["haze"].quantile(1 - HAZY_SHARE))


def _category_classifier(
    garments: Garments, categories: Sequence[str], semantics: str, device: torch.device
) -> Callable[[Tensor], Tensor]:
    """From pictures to shares of the categories, learnt on real garments. The last class is every other one."""
    if not categories:
        return lambda pictures: pictures.new_ones(len(pictures), 1)
    features, names = PooledFeatures(semantics, SEMANTICS_SIZE).to(device), garments.categories

    def read(pictures: Tensor) -> Groups:
        with fast_precision(device):
            meaning = features(pictures)
        return {name: x for name, x in describe(pictures).items() if name in CATEGORY_WEIGHTS} | {"semantics": meaning}

    keys, made = [name_key(name) for name in categories], garments.measured(read, device)
    known = torch.tensor([bool(name) for name in names])
    labels = torch.tensor([keys.index(key) if (key := name_key(name)) in keys else len(keys) for name in names])
    codebook = Codebook(sum(x.shape[1] for x in made.values()), CATEGORY_COMPONENTS).to(device)
    codebook.fit(made, CATEGORY_WEIGHTS, whitening=0.5)
    codes, labels = codebook(made)[known], labels[known].to(device)
    network = perceptron(CATEGORY_COMPONENTS, 128, len(keys) + 1).to(device)
    _fit(network, len(codes), lambda rows: F.cross_entropy(network(_noisy(codes[rows], CATEGORY_NOISE)), labels[rows]))
    return lambda pictures: network(codebook(read(pictures))).softmax(1)


def _fit_side(model: BCGANNetwork, outfits: Outfits) -> None:
    sides = (
        side.measured(lambda x: {"outline": silhouette(x)}, model.device) for side in (outfits.given, outfits.made)
    )
    outlines = torch.cat([side["outline"] for side in sides])
    is_given = (torch.arange(len(outlines), device=model.device) < len(outfits.given)).float()[:, None]

    def loss(rows: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(model.guide.side(_noisy(outlines[rows], SIDE_NOISE)), is_given[rows])

    _fit(model.guide.side, len(outlines), loss)


def _fit(network: nn.Module, count: int, loss: Callable[[Tensor], Tensor]) -> None:
    """Minimise the loss of batches of row indices, and leave the network frozen."""
    optimizer = torch.optim.AdamW(network.requires_grad_(True).parameters(), RATE, fused=True)
    for epoch in range(EPOCHS):
        optimizer.param_groups[0]["lr"] = RATE * (1 - epoch / EPOCHS)
        for rows in torch.randperm(count).split(BATCH):
            loss(rows).backward()
            optimizer.step()
            optimizer.zero_grad()
    network.requires_grad_(False)


def _noisy(x: Tensor, level: float) -> Tensor:
    return x + level * torch.randn_like(x)
