"""BC-GAN's public calls: pictures in, pictures and scores out."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bc_gan.cards import bcgan_card
from bc_gan.directions import sides
from bc_gan.framing import read_garment
from bc_gan.guide import haze, silhouette
from bc_gan.network import BCGANConfig, BCGANNetwork
from bc_gan.steering import (
    DOUBTFUL,
    FREE_SEEDS,
    RareWishWarning,
    Wish,
    category_index,
    colour_index,
    distinct_first,
    seed_chain,
)
from gan_kit.arguments import whole_number
from gan_kit.devices import fast_precision
from gan_kit.images import GENERATED, ImageLike, list_images
from gan_kit.tensors import to_images, to_tensor

Catalogue = Iterable[ImageLike] | str | PathLike[str]
OnError = Callable[[Exception], object] | None

CHUNK = 8  # pictures drawn at once on a CPU; more spill out of its cache
GPU_CHUNK = 64
SEARCH_BLOCK, SEARCH_LIMIT = 2048, 32_768  # seeds that a steered request looks through: at a time, and at most


@dataclass(frozen=True)
class Match:
    image: Image.Image
    score: float  # the percentage of random real pairings that go together less well
    seed: int  # `generate(garment, n=1, seed=seed)` makes this picture again


@dataclass(frozen=True)
class Ranked:
    item: ImageLike  # as it was passed in
    score: float


class BCGAN(BCGANNetwork):
    """Makes garments that go with a given one. An image is a path, a PIL image or a uint8 array."""

    kind = "bc-gan"
    config_class = BCGANConfig
    bundled = Path(__file__).parent / "pretrained"

    @torch.inference_mode()
    def generate(
        self,
        garment: ImageLike,
        n: int = 8,
        seed: int | None = None,
        *,
        category: str | None = None,
        color: str | None = None,
        like: ImageLike | None = None,
    ) -> list[Match]:
        """`n` matches, best first. Without a seed, each call gives new ones.

        `category` is one of `config.categories`, `color` a colour's name, and `like` a garment of the made side.
        """
        n = whole_number("n", n, 1)
        liked = None if like is None else self.made_look(self._read(like))
        wish = Wish(colour_index(color), category_index(category, self.config.categories), liked)
        given = self._read(garment)
        look = self.given_look(given)
        matches: list[Match] = []
        for seeds, pictures in self._sample(self._seen(given, look), n, seed, wish):
            scores = self.scorer.score(look, self.made_look(pictures)).tolist()
            matches += map(Match, _marked(pictures), scores, seeds, strict=True)
        return sorted(matches, key=lambda match: -match.score)

    @torch.inference_mode()
    def interpolate(self, garment: ImageLike, seed: int | None = None, steps: int = 5) -> list[Image.Image]:
        """Eq. 9: pictures from the StyleGAN's own sample to the match that `generate(n=1, seed=seed)` gives."""
        ratios = torch.linspace(0, 1, whole_number("steps", steps, 2), device=self.device)[:, None]
        given = self._read(garment)
        seen = self._seen(given, self.given_look(given))
        seeds, _ = next(self._sample(seen, 1, seed, Wish()))
        (original, w), noise = self._styles(seen, seeds), self.draw_noise(seeds)[1]
        mixes = original.lerp(w, ratios).split(self._chunk)
        return [image for mix in mixes for image in _marked(self._draw(mix, noise.expand(len(mix), -1))[0])]

    @torch.inference_mode()
    def side(self, garment: ImageLike) -> str:
        """Whether a garment is "upper" or "lower", by its outline."""
        given, made = sides(self.config.direction)
        return given if self.guide.side(silhouette(self._read(garment))).item() >= 0 else made

    @torch.inference_mode()
    def rank(self, garment: ImageLike, candidates: Catalogue, on_error: OnError = None) -> list[Ranked]:
        """Real garments of the other side, or a folder of them, by how well they go with `garment`; best first.

        With `on_error`, a candidate that cannot be read is left out, and its error passed to that function.
        """
        look = self.given_look(self._read(garment))
        items, described = self._describe(candidates, on_error)
        scores = self.scorer.score(look, torch.cat(described)).tolist() if items else []
        return sorted(map(Ranked, items, scores, strict=True), key=lambda ranked: -ranked.score)

    @torch.inference_mode()
    def nearest(self, pictures: Catalogue, catalogue: Catalogue, on_error: OnError = None) -> list[ImageLike]:
        """For each picture, such as a match's, the item of the catalogue that looks most like it."""
        _, wanted = self._describe(pictures, None)
        items, looks = self._describe(catalogue, on_error)
        if not items:
            raise ValueError("the catalogue holds no photo that can be read")
        table = torch.cat(looks)
        return [items[int((table - look).norm(dim=1).argmin())] for look in wanted]

    def draw_noise(self, seeds: Sequence[int], pixels: bool = True) -> tuple[Tensor, Tensor]:
        """z and g's pixel noise. Each seed has its own CPU generator, so neither batch nor device changes a match."""
        sizes = [self.config.stylegan.z_dim, self.stylegan.synthesis.noise_dim * pixels]
        drawn = np.stack([np.random.default_rng(seed).standard_normal(sum(sizes), np.float32) for seed in seeds])
        z, noise = torch.from_numpy(drawn).to(self.device).split(sizes, 1)
        return z, noise

    def card(self) -> str:
        return bcgan_card(self.config.direction, self.config.stylegan.size, self.about)

    @property
    def _chunk(self) -> int:
        return CHUNK if self.device.type == "cpu" else GPU_CHUNK

    def _read(self, photo: ImageLike) -> Tensor:
        return to_tensor([read_garment(photo, self.config.stylegan.size)], self.device)

    def _describe(self, photos: Catalogue, on_error: OnError) -> tuple[list[ImageLike], list[Tensor]]:
        if isinstance(photos, str | PathLike):
            if not Path(photos).is_dir():
                raise NotADirectoryError(f"{photos} is not a folder; give a folder or a list of images")
            photos = list_images(Path(photos))
        elif isinstance(photos, Image.Image) or (isinstance(photos, np.ndarray) and photos.ndim < 4):
            raise ValueError("give a folder or a list of images, not one image")
        items, described = [], []
        for photo in photos:
            try:
                described.append(self.made_look(self._read(photo)))
                items.append(photo)
            except (OSError, ValueError) as error:
                if on_error is None:
                    raise
                on_error(error)
        return items, described

    def _seen(self, given: Tensor, look: Tensor) -> Tensor:
        """The given garment as the encoder takes it."""
        return look if self.config.flow == "latent" else given

    def _styles(self, seen: Tensor, seeds: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Each seed's w before and after the encoder."""
        draws = self.config.flow == "image"
        with fast_precision(self.device) if draws else nullcontext():
            original, w = (style.float() for style in self.encode(seen, *self.draw_noise(seeds, pixels=draws)))
        free = torch.tensor([seed in FREE_SEEDS for seed in seeds], device=self.device)
        return original, original.where(free[:, None], w)

    def _draw(self, w: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        with fast_precision(self.device):
            pictures, matte = self.stylegan.synthesis.paint(w, noise)
        return pictures.float().clamp(-1, 1), matte

    def _sample(self, seen: Tensor, n: int, seed: int | None, wish: Wish) -> Iterator[tuple[list[int], Tensor]]:
        """`n` seeds with their pictures, a few at a time. A ghost gives way to the next seed while any is left."""
        seeds, w = self._candidates(seen, n, seed, wish)
        start = 0
        while n:
            end = start + min(n, self._chunk)
            pictures, matte = self._draw(w[start:end], self.draw_noise(seeds[start:end])[1])
            clear = (haze(matte) <= self.guide.haze_limit) | (len(seeds) - end < n)
            if kept := [seed for seed, keep in zip(seeds[start:end], clear.tolist(), strict=True) if keep]:
                yield kept, pictures[clear]
            n, start = n - len(kept), end

    def _candidates(self, seen: Tensor, n: int, seed: int | None, wish: Wish) -> tuple[list[int], Tensor]:
        """Seeds in the order in which to draw them, with their w."""
        cheap = self.config.flow == "latent"  # there a candidate costs no pass of g
        needed = 2 * n + 8 if cheap else n
        most = needed if wish.empty else max(SEARCH_LIMIT, needed) if cheap else 32 * n
        seeds, found, met = seed_chain(seed, most), [], 0
        # A likeness is never good enough, so that search goes on into the free seeds.
        enough = needed if wish.empty else 4 * needed if wish.look is None else most // 3
        if not wish.empty:
            seeds[most // 4 :] = [FREE_SEEDS[other] for other in seeds[most // 4 :]]
        block = SEARCH_BLOCK if cheap else self._chunk
        for start in range(0, most, block):
            w = self._styles(seen, seeds[start : start + block])[1]
            looks, colours, categories = self.guide(w)
            shortfall = wish.shortfall(colours, categories)
            found.append((w, looks, shortfall))
            met += int((shortfall == 0).sum())
            if met >= enough:
                break
        w, looks, shortfall = map(torch.cat, zip(*found, strict=True))
        order = wish.order(looks, shortfall)
        order = distinct_first(order[: max(needed, min(met, 4 * needed))], looks, shortfall, wish.apart)
        if doubtful := int((shortfall[order[:n]] > DOUBTFUL).sum()):
            message = f"the model seldom draws that, so {doubtful} of the {n} may be something else"
            warnings.warn(message, RareWishWarning, stacklevel=5)
        return [seeds[index] for index in order], w[order]


def _marked(pictures: Tensor) -> list[Image.Image]:
    images = to_images(pictures)
    for image in images:
        image.info["comment"] = GENERATED
    return images
