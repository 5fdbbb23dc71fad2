"""Model cards, written from a model's config and the facts that it carries in `about`."""

import json
from collections.abc import Mapping
from typing import Any

from cls_gan.config import ClsGANConfig
from gan_kit.cards import model_card

FACE_LIMITS = """\
- It changes a square around the head, at {size} px. Long hair below that square keeps its colour, and what it paints
  (glasses, bangs, teeth) is softer than a large photo. Profiles, hats and hands before the face go wrong most.
- **Consent.** Edit only photos of people who agreed to it. Do not pass a result off as real; saved files are marked as
  generated in their metadata, which anyone can strip.
- **Bias.** The attributes are annotators' yes-or-no opinions, and `predict` repeats them. It cannot tell anyone's
  gender, age or origin, and must not be used to judge people. Edits follow the training set's stereotypes, and work
  less well on faces that it holds few of."""
SCENE_LIMITS = """\
- It changes colour, light and texture, and keeps the layout: it adds no object and takes none away.
- It learned from {size} px outdoor scenes. On a much larger photo, new texture is coarser than the photo's own."""


def clsgan_card(config: ClsGANConfig, about: Mapping[str, Any]) -> str:
    faces = config.subject == "faces"
    name = json.dumps(config.attributes.names[0])
    return model_card(
        f"ClsGAN for {config.subject}",
        "Give it a portrait and it changes the attributes that you name." if faces else "It restyles a photo.",
        'from cls_gan import ClsGAN\n\nmodel = ClsGAN.from_pretrained("path/to/this/folder")\n'
        f'model.edit("photo.jpg", {{{name}: 1}}).save("edited.jpg")',
        (FACE_LIMITS if faces else SCENE_LIMITS).format(size=config.size),
        ["cls-gan", "face-editing" if faces else "style-transfer"],
        {"attributes": config.attributes.names, "gain": config.gain, **about},
    )
