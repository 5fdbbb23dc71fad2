"""The settings of training."""

from dataclasses import dataclass, field
from typing import Literal

from cls_gan.attributes import HOME
from gan_kit.lpips import Network
from gan_kit.settings import require_positive


@dataclass(frozen=True)
class WindowRecipe:
    """What only the method `windows` reads."""

    backbone: str = "resnet18.tv_in1k"  # the critic's frozen network, and the source of E_c's weights
    transformer: str = ""  # a vision transformer whose tokens the critic reads too; worth its cost on a GPU
    transformer_size: int = 126
    side: int = 64  # of what the critic sees
    smallest: float = 0.45  # the least share of a picture's side that a window spans
    edits_per_photo: int = 2
    combined: float = 0.15  # the share of edits that flip two attributes
    home_domain: str = HOME  # if there is a domain of this name, half of the edits start from it
    face_only: tuple[str, ...] = ("Male", "Young")  # these attributes may not change the hair or the ground
    see_through: tuple[str, ...] = ("Eyeglasses",)  # their examples are like the source within the region too
    hard: tuple[str, ...] = ("ukiyoe",)  # practised three times as often
    clarity: float = 1.5  # how much examples are preferred that show the asked attribute plainly
    attribute_rate: float = 0.01  # E_a's
    realism_weight: float = 0.6
    match_weight: float = 0.6
    source_share: float = 0.3  # of what D is shown as not matching a request, the share of unedited photos
    keep_weight: float = 1.5  # on the size of the change
    outside_weight: float = 12.0  # and more, where the attribute does not live
    drift_weight: float = 8.0  # C's other verdicts stay
    reading_weight: float = 0.0  # E_a, which sees the whole face, reads the flip, and nothing else as changed
    content_weight: float = 0.0  # the backbone's deepest features stay
    style_weight: float = 0.0  # the features' statistics become the example's
    ripple_weight: float = 10.0  # against a chequer of single pixels
    stripe_weight: float = 120.0  # against stripes of them, which a shrunken window turns into strands of hair
    lattice_weight: float = 0.0  # against the grid that a strong critic draws out of the decoder's doublings

    def __post_init__(self) -> None:
        require_positive(self, "side", "smallest", "edits_per_photo", "attribute_rate")


@dataclass(frozen=True)
class StyleRecipe:
    """What only the method `styles` reads."""

    backbone: str = "resnet18.tv_in1k"  # for a domain's traits, and the source of E_c's weights
    reader: str = "vit_small_patch14_dinov2.lvd142m"  # under the fixed classifier
    textures: Network = "vgg"
    texture_layers: tuple[int, ...] = (4, 9, 14, 19)  # how many of its layers precede each map that is used
    side: int = 96  # of what the losses see
    squares: int = 256  # that are studied of each domain
    contrast: float = 0.5  # how far a domain's statistics are moved away from those of all domains
    hard_contrast: float = 1.0  # the same for the home domain and the hard ones
    home_domain: str = HOME  # if there is a domain of this name, most edits start or end there
    hard: tuple[str, ...] = ("ukiyoe",)  # practised twice as often
    crispness: float = 0.0  # the share of their fine detail that is hidden from the losses, so that more is drawn
    attribute_rate: float = 0.01  # E_a's
    patches: int = 4096  # that are kept of each domain, on each of two grids
    patch_weight: float = 0.0
    texture_weight: float = 0.6
    content_weight: float = 1.4  # the backbone's deepest features stay, and so do the shapes
    light_weight: float = 1.4  # the mean lightness becomes the domain's
    keep_weight: float = 2.0  # on any other broad change of it
    hue_weight: float = 4.0  # the hues stay, under the domain's cast
    calm_weight: float = 80.0  # a blank sky gets no more grain than the domain's own calm parts
    blot_weight: float = 15.0  # against new patches of colour
    fringe_weight: float = 150.0  # and new coloured lines

    def __post_init__(self) -> None:
        require_positive(self, "attribute_rate")
        if self.side < 16 or self.squares < 4:
            raise ValueError("styles.side must be at least 16, and styles.squares at least 4")
        if not 0 <= self.crispness < 1:
            raise ValueError(f"styles.crispness must be at least 0 and below 1, got {self.crispness}")


@dataclass(frozen=True)
class Recipe:
    method: Literal["windows", "styles", "paper"] = "windows"
    steps: int = 7500
    batch: int = 16  # edits for each process
    crop: int = 128  # the side of the squares cut from scenes
    rate: float = 0.01
    critic_rate: float = 0.05
    decay_from: int = 5000  # the rates fall in a line between these two steps, and stay at a tenth or more
    decay_until: int = 7600
    average_steps: int = 200
    critic_warmup: int = 100  # steps before the critic teaches; under `paper`, only after --init
    critic_widths: tuple[int, ...] = (64, 96, 160)
    critic_steps: int = 5  # for each of the generator's, under `paper`
    adversarial_classifier: bool = True  # false is the ablation ClsGAN-oricla
    class_weight: float = 0.7
    reconstruction_weight: float = 1.0
    windows: WindowRecipe = field(default_factory=WindowRecipe)
    styles: StyleRecipe = field(default_factory=StyleRecipe)

    def __post_init__(self) -> None:
        require_positive(self, "steps", "batch", "crop", "rate", "critic_rate", "average_steps", "critic_steps")
        if self.decay_until <= self.decay_from:
            raise ValueError("decay_until must lie after decay_from")
        if self.method == "windows" and (self.batch % self.windows.edits_per_photo or len(self.critic_widths) != 3):
            raise ValueError("the method `windows` needs three critic_widths, and a batch that edits_per_photo divides")
        if self.method == "styles" and self.styles.side > self.crop:
            raise ValueError("styles.side must be at most crop")
