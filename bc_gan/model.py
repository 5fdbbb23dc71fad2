"""BC-GAN's public calls: pictures in, pictures and scores out."""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bc_gan.cards import bcgan_card
from bc_gan.framing import read_garment
from bc_gan.network import BCGANConfig, BCGANNetwork
from gan_kit.devices import fast_precision
from gan_kit.images import GENERATED, ImageLike, list_images
from gan_kit.tensors import to_images, to_tensor

CHUNK = 8  # pictures drawn at once on a CPU; more spill out of its cache
GPU_CHUNK = 64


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
    def generate(self, garment: ImageLike, n: int = 8, seed: int | None = None) -> list[Match]:
        """`n` matches, best first. Without a seed, each call gives new ones."""
        seeds = seed_chain(seed, _whole_number("n", n, 1))
        given = self._read(garment)
        features = self.critic.given_features(given)
        matches: list[Match] = []
        for start in range(0, n, self._chunk):
            part = seeds[start : start + self._chunk]
            z, noise = self.draw_noise(part)
            _, w = self.encode(features if self.config.flow == "latent" else given, z, noise)
            pictures = self._draw(w, noise)
            scores = self.critic.score(features, self.critic.made_features(pictures))
            matches += map(Match, _marked(pictures), scores, part)
        return sorted(matches, key=lambda match: -match.score)

    @torch.inference_mode()
    def interpolate(self, garment: ImageLike, seed: int | None = None, steps: int = 5) -> list[Image.Image]:
        """Eq. 9: pictures from the StyleGAN's own sample for `seed` to the match that the encoder makes of it."""
        ratios = torch.linspace(0, 1, _whole_number("steps", steps, 2), device=self.device)[:, None]
        given = self._read(garment)
        z, noise = self.draw_noise(seed_chain(seed, 1))
        original, w = self.encode(
            self.critic.given_features(given) if self.config.flow == "latent" else given, z, noise
        )
        mixes = original.lerp(w, ratios).split(self._chunk)
        return [image for mix in mixes for image in _marked(self._draw(mix, noise.expand(len(mix), -1)))]

    @torch.inference_mode()
    def rank(
        self,
        garment: ImageLike,
        candidates: Iterable[ImageLike] | str | PathLike[str],
        on_error: Callable[[Exception], object] | None = None,
    ) -> list[Ranked]:
        """Real garments of the other side, or a folder of them, by how well they go with `garment`; best first.

        With `on_error`, a candidate that cannot be read is left out, and its error passed to that function.
        """
        if isinstance(candidates, str | PathLike):
            if not Path(candidates).is_dir():
                raise NotADirectoryError(
                    f"{candidates} is not a folder; the candidates are a folder or a list of images"
                )
            candidates = list_images(Path(candidates))
        elif isinstance(candidates, Image.Image) or (isinstance(candidates, np.ndarray) and candidates.ndim < 4):
            raise ValueError("the candidates are a folder or a list of images, not one image")
        features = self.critic.given_features(self._read(garment))
        items, described = [], []
        for item in candidates:
            try:
                described.append(self.critic.made_features(self._read(item)))
                items.append(item)
            except (OSError, ValueError) as error:
                if on_error is None:
                    raise
                on_error(error)
        scores = self.critic.score(features, torch.cat(described)) if items else []
        return sorted(map(Ranked, items, scores), key=lambda ranked: -ranked.score)

    def draw_noise(self, seeds: Sequence[int]) -> tuple[Tensor, Tensor]:
        """z and g's pixel noise. Each seed has its own CPU generator, so neither batch nor device changes a match."""
        sizes = [self.config.stylegan.z_dim, self.stylegan.synthesis.noise_dim]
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

    def _draw(self, w: Tensor, noise: Tensor) -> Tensor:
        with fast_precision(self.device):
            return self.stylegan.synthesis(w, noise).float().clamp_(-1, 1)


def seed_chain(seed: int | None, count: int) -> list[int]:
    """`seed` itself, then seeds hashed from it, so that the batches of 0 and 1 have nothing in common."""
    first = secrets.randbits(32) if seed is None else _whole_number("seed", seed, 0)
    return [first] + [int.from_bytes(hashlib.sha256(f"{first}:{i}".encode()).digest()[:4]) for i in range(1, count)]


def _whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def _marked(pictures: Tensor) -> list[Image.Image]:
    images = to_images(pictures)
    for image in images:
        image.info["comment"] = GENERATED
    return images
