"""How each stage is trained. The defaults are the `fast` preset's."""

from dataclasses import dataclass
from typing import Literal

from gan_kit.lpips import Network
from gan_kit.settings import require_positive


@dataclass(frozen=True)
class StyleGANRecipe:
    method: Literal["anchored", "adversarial"] = "anchored"
    steps: int = 10_000
    batch: int = 16
    rate: float = 0.012
    critic_rate: float = 0.001
    average_steps: int = 300
    critic_warmup: int = 30  # steps in which a new critic learns without teaching
    # anchored
    sketch_steps: int = 700  # the first steps: pixel losses only
    decay_steps: int = 1000  # from here on the rate falls as the inverse square root of the step
    settle_steps: int = 4500  # from here on it is lower still, so that the critics can catch up
    anchored_share: float = 0.5  # how much of a batch reconstructs real photos
    code_slide: float = 0.9  # how far, at most, a photo's code moves towards f's nearest sample
    code_noise: float = 0.15
    pixel_weight: float = 15.0
    perceptual_weight: float = 1.0
    texture_weight: float = 2.5
    ripple_weight: float = 60.0
    matte_weight: float = 6.0
    grain_weight: float = 0.4
    zoom: float = 1.43  # how far, at most, pictures are enlarged for the backbone
    transport_batch: int = 1024
    backbone: str = "resnet18.tv_in1k"
    semantics: str = "vit_small_patch14_dinov2.lvd142m"
    transformer: str = ""  # a vision transformer whose tokens the critic reads too; worth its cost on a GPU
    transformer_size: int = 140
    critic_width: int = 64
    adversarial_weight: float = 1.0
    # adversarial
    r1_weight: float = 1.0
    path_weight: float = 2.0
    mixing: float = 0.9

    def __post_init__(self) -> None:
        require_positive(self, "steps", "batch", "rate", "critic_rate", "average_steps", "decay_steps")
        if self.zoom < 1:
            raise ValueError(f"zoom must be at least 1, got {self.zoom}")
        if not 0 < self.anchored_share <= 1:
            raise ValueError(f"anchored_share must be above 0 and at most 1, got {self.anchored_share}")


@dataclass(frozen=True)
class MatcherRecipe:
    """The encoder's stage. The paper's ablations are `diversity_weight=0`, `realism_critic` "none" or "pixels",
    `compatibility_weight=0` and `contrastive=false`."""

    steps: int = 1600
    batch: int = 128  # given garments a step
    rate: float = 0.001
    critic_rate: float = 0.001
    average_steps: int = 200
    critic_warmup: int = 200  # steps in which the new critics learn without teaching
    diversity_weight: float = 1.0  # the paper's lambda 1
    compatibility_weight: float = 2.0  # the paper's lambda 2
    variety_weight: float = 2.0  # keeps a batch from being all one colour, which Eq. 5 alone allows
    scorer_weight: float = 0.0  # the scorer is to prefer each match to one made for another garment
    contrastive: bool = True
    realism_critic: Literal["embedding", "pixels", "none"] = "embedding"
    pixel_batch: int = 4  # the pictures of a step that the pixel critic sees
    pool: int = 100
    tower_widths: tuple[int, ...] = ()  # D_cmp's convolutions. With none it sees looks, and g need not run for it
    look_noise: float = 0.5  # blurs what D_cmp and e see of a garment, so that they cannot learn pairs by heart
    samples: int = 6144  # of the StyleGAN, to which the guide is fitted
    semantics: str = "vit_small_patch14_dinov2.lvd142m"  # its features tell those samples' categories
    diversity_every: int = 8
    diversity_inputs: int = 2  # given garments whose two samples are compared
    diversity_size: int = 32
    lpips: Network = "vgg"

    def __post_init__(self) -> None:
        require_positive(self, "steps", "rate", "critic_rate", "average_steps", "diversity_every", "diversity_inputs")
        require_positive(self, "pixel_batch")
        if self.batch < 2:
            raise ValueError(
                f"batch must be at least 2, since each input needs another to contrast with; got {self.batch}"
            )
