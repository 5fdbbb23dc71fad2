from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from synthetic import garment

from bc_gan import BCGAN
from bc_gan.colours import COLOURS, colour_shares
from bc_gan.examples import example_paths
from bc_gan.steering import RareWishWarning, distinct_first
from gan_kit.tensors import to_tensor

TOP = example_paths("upper")[0]
SWATCHES = {
    "black": (25, 25, 28),
    "grey": (130, 130, 134),
    "white": (238, 236, 232),
    "beige": (214, 196, 168),
    "brown": (110, 72, 48),
    "red": (190, 30, 40),
    "pink": (240, 150, 185),
    "orange": (235, 120, 35),
    "yellow": (235, 205, 60),
    "green": (70, 110, 65),
    "blue": (100, 140, 190),
    "navy": (28, 36, 70),
    "purple": (110, 60, 150),
}


@pytest.fixture(scope="module")
def model():
    return BCGAN.from_pretrained("upper-to-lower")


def cloth(image):
    """The median colour, and the width over the height, of a drawn garment."""
    pixels = np.asarray(image)
    rows, columns = (pixels.min(2) < 245).nonzero()
    return np.median(pixels[rows, columns], 0), np.ptp(columns) / np.ptp(rows)


def test_colour_names():
    shares = colour_shares(
        to_tensor([garment("upper", "red").convert("L").point(lambda v: 255 * (v == 255)).convert("RGB")])
    )
    assert COLOURS[shares.argmax()] == "black"  # the ground does not count
    swatches = to_tensor([Image.new("RGB", (32, 32), colour) for colour in SWATCHES.values()])
    assert [COLOURS[index] for index in colour_shares(swatches).argmax(1)] == list(SWATCHES)


def test_colour_and_category_are_followed_and_the_seed_alone_brings_a_match_back(model):
    matches = model.generate(TOP, 6, 0, category="jean", color="Blue")
    for match in matches:
        (red, _, blue), width = cloth(match.image)
        assert blue > red + 10 and width < 0.6
    for wish in ({}, {"category": "Jeans", "color": "blue"}):
        assert model.generate(TOP, 1, matches[2].seed, **wish)[0].seed == matches[2].seed
    assert all(cloth(match.image)[1] > 0.8 for match in model.generate(TOP, 4, 0, category="shorts"))


def test_a_wish_wins_over_the_encoder(trained):
    model, red = BCGAN.from_pretrained(trained / "model"), garment("upper", "red")  # it puts blue beside red
    for match in model.generate(red, 8, 0, color="green"):
        assert cloth(match.image)[0].argmax() == 1
        assert model.generate(red, 1, match.seed)[0].seed == match.seed


def test_like_gives_variations_of_a_garment(model):
    liked = example_paths("lower")[0]
    colour, width = cloth(Image.open(liked))
    matches = model.generate(TOP, 4, 0, like=liked)
    assert len({match.image.tobytes() for match in matches}) == 4
    for match in matches:
        assert np.abs(cloth(match.image)[0] - colour).max() < 45 and abs(cloth(match.image)[1] - width) < 0.15


@pytest.mark.parametrize(("wish", "choices"), [({"color": "octarine"}, "navy"), ({"category": "hat"}, "Skirt")])
def test_an_unknown_name_lists_the_known_ones(model, wish, choices):
    with pytest.raises(ValueError, match=choices):
        model.generate(TOP, **wish)


def test_a_wish_that_cannot_be_met_is_said(trained):
    with pytest.warns(RareWishWarning, match="2 of the 2"):
        BCGAN.from_pretrained(trained / "model").generate(garment("upper", "red"), 2, 0, color="orange")


def test_near_duplicates_come_last_but_before_misses():
    looks = torch.tensor([[0.0], [0.1], [5], [9]])
    assert distinct_first([0, 1, 2, 3], looks, torch.tensor([0.0, 0, 0, 3]), 1.5) == [0, 2, 1, 3]
    assert distinct_first([0, 1, 2, 3], looks, torch.zeros(4), 6) == [0, 3, 1, 2]


def test_a_ghost_is_drawn_again_from_another_seed():
    model = BCGAN.from_pretrained("lower-to-upper")
    model.guide.haze_limit.fill_(1)
    everything = model.generate(example_paths("lower")[0], 16, 0)
    model.guide.haze_limit.fill_(0.0005)
    strict = model.generate(example_paths("lower")[0], 16, 0)
    assert len(strict) == 16 and {match.seed for match in strict} != {match.seed for match in everything}


def test_tops_are_told_from_bottoms_and_the_nearest_item_is_found(model):
    for side in ("upper", "lower"):
        assert {model.side(path) for path in example_paths(side)} == {side}
    smaller = [Image.open(path).resize((96, 96)) for path in example_paths("lower")]
    assert model.nearest(smaller, Path(TOP).parent) == example_paths("lower")
