"""The presets, for faces and for scenes: values of one config."""

from dataclasses import dataclass, replace

from cls_gan.attributes import Attributes
from cls_gan.config import ClsGANConfig, Subject
from cls_gan.networks.config import NetworkConfig
from cls_gan.training.recipes import Recipe, StyleRecipe, WindowRecipe


@dataclass(frozen=True)
class Preset:
    model: ClsGANConfig
    recipe: Recipe
    validate: bool = False  # hold the validation part out of training


def preset_for(name: str, subject: Subject, attributes: Attributes, photos: int) -> Preset:
    model = ClsGANConfig(attributes, subject, 128 if subject == "faces" else 256)
    if name == "paper":
        epoch = max(1, photos // (16 * 5))  # a step takes five batches
        recipe = Recipe(
            method="paper",
            steps=20 * epoch,
            crop=model.size,
            rate=2e-4,
            critic_rate=2e-4,
            decay_from=10 * epoch,
            decay_until=20 * epoch,
            average_steps=1,
            critic_widths=(64, 128, 256, 512, 1024, 2048),
            class_weight=1.0,
            reconstruction_weight=20.0,
        )
        return Preset(
            replace(model, network=NetworkConfig("paper", (64, 128, 256, 512), (256, 128, 64), (3, 3, 3))), recipe
        )
    if name == "tiny":
        windows = WindowRecipe(backbone="test_resnet", side=32, attribute_rate=0.03)
        styles = StyleRecipe(
            "test_resnet", "test_resnet", "untrained", (2, 5), side=24, squares=16, patches=64, attribute_rate=0.03
        )
        recipe = Recipe(steps=4, batch=4, crop=32, critic_warmup=1, critic_widths=(8, 8, 8))
        recipe = replace(recipe, windows=windows, styles=styles)
        return Preset(
            replace(model, size=32, network=NetworkConfig("residual", (8, 8), (24, 8, 8), (1, 1, 1), 8)), recipe
        )
    if subject == "faces":
        return Preset(model, Recipe(windows=WindowRecipe(reading_weight=0.3)))
    windows = WindowRecipe(side=80, smallest=0.8, edits_per_photo=1, keep_weight=2.0, drift_weight=0.0, clarity=0.7)
    windows = replace(windows, match_weight=1.0, source_share=0.1, content_weight=3.0, stripe_weight=0.0)
    recipe = Recipe(steps=4000, batch=12, crop=96, rate=0.02, decay_from=3200, decay_until=4100, class_weight=0.3)
    recipe = replace(recipe, windows=windows)
    if attributes.domains and attributes.find(recipe.styles.home_domain) is not None:  # then the others are art
        recipe = replace(recipe, method="styles", batch=6, crop=112, rate=0.014, class_weight=1.5, decay_from=2000)
        network = NetworkConfig("residual", (64, 128), (112, 64, 48), (2, 2, 2), 64)
        return Preset(replace(model, network=network), recipe)
    return Preset(replace(model, network=NetworkConfig("residual", (64, 128), (128, 64, 32), (2, 1, 1), 64)), recipe)
