"""What the paper does with CelebA."""

from collections.abc import Sequence

from gan_kit.arguments import name_key

ATTRIBUTES = (
    "Bald",
    "Bangs",
    "Black_Hair",
    "Blond_Hair",
    "Brown_Hair",
    "Bushy_Eyebrows",
    "Eyeglasses",
    "Male",
    "Mouth_Slightly_Open",
    "Mustache",
    "No_Beard",
    "Pale_Skin",
    "Young",
)
EXCLUSIVE = (("Black_Hair", "Blond_Hair", "Brown_Hair", "Gray_Hair"), ("Bald", "Bangs"), ("Mustache", "No_Beard"))
TEST_ROWS = 2000


def is_celeba(names: Sequence[str]) -> bool:
    """Whether a table has the paper's 13 attributes and more of CelebA's 40."""
    return {name_key(name) for name in (*ATTRIBUTES, "Smiling", "Wearing_Hat")} <= {name_key(name) for name in names}


def exclusive_groups(names: Sequence[str]) -> tuple[tuple[str, ...], ...]:
    """Those of CelebA's groups that have two or more members among `names`."""
    spelling = {name_key(name): name for name in names}
    groups = (tuple(spelling[key] for key in map(name_key, group) if key in spelling) for group in EXCLUSIVE)
    return tuple(group for group in groups if len(group) > 1)
