"""The quick recipe for art: edits are pulled to the statistics of their domain, with no critic.

A few hundred paintings give a critic's gradient more noise than direction, and the edits stay tinted photos.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from cls_gan.training.edit_stage import EditStage
from cls_gan.training.style_bank import MOTIFS, Style, StyleBank
from cls_gan.training.style_measures import StyleMeasures, blot_loss, fine, fringe, grain, shape_loss
from cls_gan.training.style_patches import PatchBank
from cls_gan.training.style_reader import SIZE, StyleReader
from cls_gan.training.window_losses import chequer_loss, estimate_loss, range_loss
from gan_kit.arguments import name_key
from gan_kit.devices import fast_precision
from gan_kit.training.optimizers import muon_and_adam
from gan_kit.training.stage import Batch, Update
from gan_kit.training.views import Views

WIDEST = 1.4  # a square spans up to so many times its side, so strokes stay near their true size
TRAIT_WEIGHTS = (2.0, 3.0, 4.0)  # from fine to coarse
FROM_HOME, TO_HOME = 0.45, 0.55  # the share of edits that start from the home domain; of the rest, that end in it
TRUST = 0.7  # how far E_a's estimate is moved to the label
OWN_LIGHT = 0.3  # the source's share in an edit's mean lightness
VIVID, CAST = 1.15, 0.8  # its hues are the source's times this, plus that share of the step between the domains' means
HUE_SHARE = 0.3  # of the frozen networks' gradient; at 1 every picture gets the domain's mean palette
GRAIN_GROWTH = 2.5
RIPPLE_WEIGHT = 3.0
WARMUP = 20


class StyleStage(EditStage):
    compilable = ("_decode",)
    art: Tensor  # 0 for the home domain: a painting's hues must change to pass for a photo's
    crisp: Tensor  # 1 for the hard domains

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        own, count = self.recipe.styles, len(self.attributes.names)
        self.measures = StyleMeasures(own)
        self.bank = StyleBank(count, self.measures)
        self.reader = StyleReader(own.reader, count)
        self.patches = PatchBank(count, own.patches, self.measures) if own.patch_weight else None
        self.members = [column.nonzero()[:, 0] for column in self.photos.labels.T]
        home = self.attributes.find(own.home_domain)
        art = torch.tensor([index != home for index in range(count)])
        self.register_buffer("art", art.float().view(-1, 1, 1, 1), persistent=False)
        self.hard = [name_key(name) in map(name_key, own.hard) for name in self.attributes.names]
        self.register_buffer("crisp", torch.tensor(self.hard).float().view(-1, 1, 1, 1), persistent=False)
        self.shares = F.normalize((1 + torch.tensor(self.hard)) * art * (1 - torch.eye(count)), 1)  # from, to
        if home is not None:
            self.shares[art] *= 1 - TO_HOME
            self.shares[art, home] = TO_HOME
            self.shares *= torch.where(art, (1 - FROM_HOME) / (count - 1), FROM_HOME)[:, None]

    def optimizers(self) -> dict[str, list[Optimizer]]:
        return {
            "generator": muon_and_adam(self.decoder(), self.recipe.rate, 0.8),
            "attributes": muon_and_adam(self.generator.attribute_encoder, self.recipe.styles.attribute_rate, 0.9),
        }

    def rate_factor(self, phase: str, step: int) -> float:
        return super().rate_factor(phase, step) * min(1.0, (step + 1) / WARMUP)

    @torch.no_grad()
    def begin(self) -> None:
        own, domains = self.recipe.styles, torch.arange(len(self.members))
        mixed = self._squares(each := domains.repeat(own.squares * 3 // 4), own.side)
        glimpses = (self._glimpses(self._squares(part, self.recipe.crop)) for part in each.split(MOTIFS))
        self.reader.fit(torch.cat([*glimpses]), each)
        self.measures.adapt(mixed[: 2 * MOTIFS])
        with fast_precision(self.device):
            self._study(mixed)

    def _study(self, mixed: Tensor) -> None:
        own = self.recipe.styles
        if self.patches:
            self.patches.study(mixed, self.measures)
        centre = self.bank.centre(mixed[: len(mixed) // 3], self.measures)
        for domain in torch.arange(len(self.members)):
            squares = self._squares(domain.repeat(max(MOTIFS, own.squares)), own.side)
            hard = self.hard[domain] or not self.art[domain]
            self.bank.study(int(domain), squares, centre, self.measures, own.hard_contrast if hard else own.contrast)

    def draw(self, step: int) -> Batch:
        pairs = torch.multinomial(self.shares.flatten(), self.recipe.batch, replacement=True)
        domains, wanted = pairs // len(self.members), pairs % len(self.members)
        return {"domains": domains, "wanted": wanted, "sources": self._pixels(domains)}

    def updates(self, batch: Batch) -> Iterator[Update]:
        recipe, count = self.recipe, len(self.members)
        sources = self.photos.jittered(batch["sources"], recipe.crop, round(WIDEST * recipe.crop))
        content, domains, wanted = self.generator.encode(sources, fresh_noise=True), batch["domains"], batch["wanted"]
        labels, targets = (torch.eye(count, device=self.device)[part] for part in (domains, wanted))
        logits = self.generator.attribute_logits(content)
        accuracy = (logits.argmax(1) == domains).float().mean()
        yield Update("attributes", {"labels": estimate_loss(logits, labels, True)}, {"accuracy": accuracy})

        made = self._decode(content, targets - logits.detach().softmax(1).lerp(labels, TRUST))
        made = made - recipe.styles.crispness * self.crisp[wanted] * fine(made, 5)
        losses = self._style_losses(made, content[0], domains, wanted) | self._restraints(
            made, content[0], domains, wanted
        )
        yield Update("generator", losses)

    def _style_losses(self, made: Tensor, given: Tensor, domains: Tensor, wanted: Tensor) -> dict[str, Tensor]:
        """They see a random part of each edit, so that the decoder cannot paint to the frozen networks' padding."""
        own = self.recipe.styles
        part = Views(self.recipe.crop, own.side, torch.full_like(wanted, own.side, dtype=torch.float), mirror=False)
        fakes, sources = part(made), part(given)
        shown = self._shown(fakes, wanted, HUE_SHARE)
        maps = self.measures(shown)
        ours, theirs = Style.of(shown, maps), self.bank.targets(sources, domains, wanted)
        levels = zip(TRAIT_WEIGHTS, ours.traits, theirs.traits, strict=True)
        traits = [weight * (a - b).norm(dim=1) / a.shape[1] ** 0.5 for weight, a, b in levels]
        moments = zip(ours.means + ours.covariances, theirs.means + theirs.covariances, strict=True)
        textures = [(a - b).norm(dim=1) / (b.norm(dim=1) + 1e-3) for a, b in moments]
        light = (fakes.mean((1, 2, 3)) - theirs.colour.mean(1).lerp(sources.mean((1, 2, 3)), OWN_LIGHT)).abs().mean()
        unlike = 1 - F.cosine_similarity(maps.content.float(), self.measures.features(sources)[-1].float())
        losses = {
            "traits": torch.stack(traits).sum(0).mean(),
            "textures": own.texture_weight * torch.stack(textures).sum(0).mean(),
            "light": own.light_weight * light,
            "content": own.content_weight * unlike.mean(),
        }
        if self.patches:
            losses["patches"] = own.patch_weight * self.patches(maps, self.measures(sources), wanted)
        if self.recipe.class_weight:
            targets = torch.eye(len(self.art), device=self.device)[wanted]
            losses["labels"] = self.recipe.class_weight * self.reader(
                self._glimpses(self._shown(made, wanted, 0.0)), targets
            )
        return losses

    def _shown(self, fakes: Tensor, wanted: Tensor, hue_share: float) -> Tensor:
        """The edits in range. On the way to art, only that share of the gradient of their hues passes."""
        taught = fakes.mean(1, keepdim=True).lerp(fakes, 1 - (1 - hue_share) * self.art[wanted])
        return taught + (fakes.clamp(-1, 1) - taught).detach()

    def _glimpses(self, squares: Tensor) -> Tensor:
        """Parts at random scales, for the classifier: at one scale, stray marks would fool it."""
        crop, side = self.recipe.crop, self.recipe.styles.side
        return Views(crop, SIZE, side * (crop / side) ** torch.rand(len(squares), device=squares.device))(squares)

    def _restraints(self, fakes: Tensor, sources: Tensor, domains: Tensor, wanted: Tensor) -> dict[str, Tensor]:
        own, change = self.recipe.styles, F.avg_pool2d((fakes - sources).mean(1), 8)
        cast = CAST * (self.bank.colours(wanted) - self.bank.colours(domains))[..., None, None]
        off = F.avg_pool2d(fakes - VIVID * sources - cast, 8)
        fringes = self.bank.fringes[wanted, None, None] + F.max_pool2d(fringe(sources), 5, 1, 2)
        allowed = self.bank.grains[wanted, None, None, None] + GRAIN_GROWTH * F.max_pool2d(grain(sources), 3, 1, 1)
        return {
            "shapes": own.content_weight * shape_loss(fakes, sources),
            "keep": own.keep_weight * (change - change.mean((1, 2), keepdim=True)).abs().mean(),
            "hues": own.hue_weight * (self.art[wanted] * (off - off.mean(1, keepdim=True)).abs()).mean(),
            "calm": own.calm_weight * (grain(fakes) - allowed).relu().mean(),
            "blots": own.blot_weight * blot_loss(fakes, sources),
            "fringe": own.fringe_weight * (fringe(fakes) - fringes).relu().mean(),
            "ripple": RIPPLE_WEIGHT * chequer_loss(fakes - sources),
            "range": range_loss(fakes),
        }

    def _pixels(self, domains: Tensor) -> Tensor:
        chosen = [(own := self.members[domain])[torch.randint(len(own), ())] for domain in domains.tolist()]
        return self.photos.raw(torch.stack(chosen))

    def _squares(self, domains: Tensor, side: int) -> Tensor:
        parts = (self._pixels(part).to(self.device) for part in domains.split(MOTIFS))
        return torch.cat([self.photos.jittered(part, side, round(WIDEST * side)) for part in parts])
