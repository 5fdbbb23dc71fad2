import numpy as np
import pytest
from PIL import Image
from synthetic import garment

from bc_gan.framing import BusyBackdropWarning, read_garment


def as_shot(framed, backdrop, light=0, size=(600, 840), corner=(90, 300)):
    """The garment small and off-centre, on a backdrop that darkens by `light` levels towards the bottom."""
    photo = np.full((size[1], size[0], 3), backdrop, float) - np.linspace(0, light, size[1])[:, None, None]
    photo = Image.fromarray(photo.round().astype(np.uint8))
    photo.paste(framed, corner, Image.fromarray(np.asarray(framed).min(2) < 255))
    return photo


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize(
    ("colour", "backdrop", "light"),
    [("blue", 255, 0), ("red", (236, 232, 222), 0), ("green", 240, 30), ("yellow", 40, 0), ((230, 230, 230), 190, 8)],
)
def test_a_shops_photo_is_framed_as_the_training_photo(side, colour, backdrop, light):
    framed = garment(side, colour, size=300)
    as_shot(framed, backdrop, light).save("shot.jpg", quality=92)
    result, expected = (np.asarray(read_garment(x, 64), float) for x in ("shot.jpg", framed))
    assert np.abs(result - expected).mean() < 7
    assert result[:, :4].min() == 255


def test_a_framed_photo_is_left_alone():
    assert read_garment(garment("upper", "red"), 64) == garment("upper", "red")


def test_a_tight_crop_is_padded_and_not_stretched():
    framed = garment("lower", "blue", size=300)
    left, top, right, bottom = Image.fromarray(np.asarray(framed).min(2) < 255).getbbox()
    result = read_garment(framed.crop((left - 6, top - 6, right + 6, bottom + 6)), 64)
    assert np.abs(np.asarray(result, float) - read_garment(framed, 64)).mean() < 7


def test_a_busy_backdrop_is_reported():
    room = Image.fromarray(np.random.default_rng(0).integers(0, 255, (9, 6, 3), np.uint8)).resize((200, 300))
    with pytest.warns(BusyBackdropWarning, match="not plain"):
        assert read_garment(room, 64).size == (64, 64)


@pytest.mark.parametrize(("size", "cause"), [((90, 90), "no garment"), ((1, 1), "too small"), ((3000, 9), "narrow")])
def test_a_photo_without_a_garment_is_refused(size, cause):
    with pytest.raises(ValueError, match=cause):
        read_garment(Image.new("RGB", size, "white"), 64)
