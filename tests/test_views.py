import pytest
import torch
import torch.nn.functional as F

from gan_kit.training.views import Views, shifts


@pytest.mark.parametrize("side", [12, 32, 50])
def test_a_view_of_the_whole_is_an_antialiased_bicubic_resize(side):
    pictures = torch.randn(3, 3, 32, 32)
    seen = Views(32, side, torch.full((3,), 32.0), mirror=False)(pictures)
    resized = F.interpolate(pictures, side, mode="bicubic", antialias=True)
    torch.testing.assert_close(seen[..., 1:-1, 1:-1], resized[..., 1:-1, 1:-1], atol=1e-4, rtol=0)


def test_shifts_move_each_picture_by_its_own_whole_pixels_and_mirror_some():
    picture = torch.randn(1, 3, 8, 8)
    padded = F.pad(picture, (1, 1, 1, 1), mode="replicate")[0]
    moves = [padded[:, top : top + 8, left : left + 8] for top in range(3) for left in range(3)]
    possible, pictures = torch.stack(moves + [move.flip(2) for move in moves]), picture.expand(300, -1, -1, -1)
    view = shifts(pictures, 1, mirror=True)
    with torch.autocast("cpu", torch.bfloat16):
        seen = view(pictures)
    errors, which = (seen[:, None] - possible).abs().amax((2, 3, 4)).min(1)
    assert errors.max() < 1e-5 and len(which.unique()) == 18
    assert view(pictures[:5]).equal(seen[:5])
