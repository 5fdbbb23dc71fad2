"""The presets: three values of one config."""

from dataclasses import dataclass, field

from bc_gan.network import BCGANConfig
from bc_gan.stylegan import StyleGANConfig
from bc_gan.training.recipes import MatcherRecipe, StyleGANRecipe


@dataclass(frozen=True)
class Preset:
    model: BCGANConfig = field(default_factory=BCGANConfig)
    stylegan: StyleGANRecipe = field(default_factory=StyleGANRecipe)
    matcher: MatcherRecipe = field(default_factory=MatcherRecipe)
    validate: bool = False  # keep the validation part's pairs out of training


PRESETS = {
    "fast": Preset(),
    "paper": Preset(
        BCGANConfig(
            stylegan=StyleGANConfig(
                widths=(512, 512, 512, 512, 256, 128, 64),
                z_dim=512,
                w_dim=512,
                mapping_layers=8,
                mapping_width=512,
                mapping_rate=0.01,
                upsample_taps=(1, 3, 3, 1),
                projected_stem=False,
                subpixel=False,
                matte=False,
                style_gain=1.0,
            ),
            flow="image",
            encoder_widths=(64, 128, 256, 512),
            encoder_units=(3, 4, 14, 3),
            width=512,
        ),
        StyleGANRecipe("adversarial", steps=200_000, batch=16, rate=0.0025, critic_rate=0.0025, average_steps=1000),
        MatcherRecipe(
            steps=50_000,
            batch=4,
            rate=2e-4,
            critic_rate=2e-4,
            average_steps=1,
            critic_warmup=0,
            compatibility_weight=3.0,
            variety_weight=0.0,
            tower_widths=(64, 128, 256, 512, 512),
            diversity_every=1,
            diversity_inputs=4,
            diversity_size=256,
        ),
    ),
    "tiny": Preset(
        BCGANConfig(
            stylegan=StyleGANConfig(
                (32, 24, 20), z_dim=8, w_dim=24, mapping_layers=3, mapping_width=48, semantic_dim=96
            ),
            encoder_widths=(8, 16),
            encoder_units=(1, 1),
            look_dim=8,
            width=48,
        ),
        StyleGANRecipe(
            steps=120,
            batch=8,
            sketch_steps=100,
            critic_warmup=2,
            transport_batch=64,
            backbone="test_resnet",
            semantics="test_resnet",
            critic_width=8,
        ),
        MatcherRecipe(
            steps=300,
            batch=32,
            critic_warmup=2,
            samples=256,
            variety_weight=0.2,
            lpips="untrained",
            semantics="test_resnet",
        ),
    ),
}
