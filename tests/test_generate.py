"""The public calls and the command line, on the bundled models."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import bc_gan
from bc_gan import BCGAN
from bc_gan.cli import main
from bc_gan.directions import DIRECTIONS
from gan_kit.images import GENERATED
from gan_kit.tensors import to_images

EXAMPLES = Path(bc_gan.__file__).parent / "examples"
TOP = EXAMPLES / "upper-1.png"
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def model():
    return BCGAN.from_pretrained("upper-to-lower")


def psnr(a, b):
    return 10 * np.log10(255**2 / max(1e-9, np.square(np.asarray(a, float) - np.asarray(b, float)).mean()))


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_a_bundled_model_makes_its_stored_picture(direction):
    (match,) = BCGAN.from_pretrained(direction).generate(STORED / "given.png", n=1, seed=0)
    assert psnr(match.image, Image.open(STORED / f"{direction}.png")) > 40


def test_matches_are_sorted_and_each_seed_brings_its_match_back(model):
    matches = model.generate(TOP, n=11, seed=0)
    scores = [match.score for match in matches]
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] < scores[0] <= 100
    assert len({match.image.tobytes() for match in matches}) == 11
    for match in matches:
        (again,) = model.generate(TOP, n=1, seed=match.seed)
        assert psnr(again.image, match.image) > 40 and again.score == pytest.approx(match.score, abs=2)


def test_other_seeds_and_no_seed_give_other_matches(model):
    assert len({match.seed for seed in (0, 1, None, None) for match in model.generate(TOP, 3, seed)}) == 12


def test_a_path_an_image_and_an_array_are_the_same(model):
    results = [model.generate(x, 1, 5)[0].image for x in (TOP, str(TOP), Image.open(TOP), np.array(Image.open(TOP)))]
    assert all(image == results[0] for image in results)


def test_the_given_garment_changes_the_matches(model):
    first, second = ({m.seed: m.image for m in model.generate(EXAMPLES / f"upper-{i}.png", 8, 0)} for i in (1, 2))
    assert np.median([psnr(first[seed], second[seed]) for seed in first.keys() & second.keys()]) < 25


def test_eq9_runs_from_the_stylegans_sample_to_the_match(model):
    start, middle, end = model.interpolate(TOP, seed=3, steps=3)
    assert psnr(start, to_images(model.stylegan(*model.draw_noise([3])))[0]) > 40
    assert psnr(end, model.generate(TOP, 1, 3)[0].image) > 40
    assert psnr(start, middle) > psnr(start, end)


def test_rank_gives_a_match_the_score_that_generate_gave(model):
    matches = model.generate(TOP, 6, 0)
    scores = {id(entry.item): entry.score for entry in model.rank(TOP, [match.image for match in matches])}
    assert [scores[id(match.image)] for match in matches] == pytest.approx([match.score for match in matches], abs=3)
    assert model.rank(TOP, []) == []
    assert len(model.rank(TOP, EXAMPLES)) == len(list(EXAMPLES.glob("*.png")))


def test_bf16_is_within_40_db_of_float32(model, monkeypatch):
    pictures = []
    for enabled in (False, True):
        monkeypatch.setattr("gan_kit.devices.has_bf16", lambda _, enabled=enabled: enabled)
        pictures.append([model.generate(TOP, 1, seed)[0].image for seed in range(4)])
    assert all(40 < psnr(a, b) < 100 for a, b in zip(*pictures, strict=True))


def test_loading_and_generating_leave_the_callers_random_state_alone():
    state = torch.get_rng_state()
    BCGAN.from_pretrained("upper-to-lower").generate(TOP, 1)
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize("bad", [{"n": 0}, {"n": 1.5}, {"seed": -1}, {"seed": "one"}])
def test_bad_arguments_are_named(model, bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must"):
        model.generate(TOP, **bad)


def test_match_writes_marked_files_and_overwrites_none(capsys):
    results = []
    for _ in range(2):
        main(["match", str(TOP), "-n", "3", "--seed", "0", "-o", "pictures", "--json"])
        results.append(json.loads(capsys.readouterr().out))
    assert len(list(Path("pictures").iterdir())) == 8
    assert [m["seed"] for m in results[0]["matches"]] == [m["seed"] for m in results[1]["matches"]]
    assert GENERATED in Image.open(results[0]["matches"][0]["file"]).getexif().values()
    assert Image.open(results[0]["sheet"]).size == (4 * 128, 128)


def test_interpolate_writes_a_strip(capsys):
    main(["interpolate", str(TOP), "--steps", "4"])
    assert Image.open(capsys.readouterr().out.strip()).size == (4 * 128, 128)


def test_rank_names_a_bad_file_and_ranks_the_rest(capsys):
    Path("broken.jpg").write_text("no")
    with pytest.raises(SystemExit, match=r"broken\.jpg is not an image"):
        main(["rank", str(TOP), "broken.jpg", str(EXAMPLES / "lower-1.png"), "--json"])
    assert [Path(row["item"]).name for row in json.loads(capsys.readouterr().out)["ranked"]] == ["lower-1.png"]


def test_help_needs_no_torch_and_inference_nothing_of_training():
    script = f"""
import contextlib, sys
from bc_gan.cli import main
with contextlib.suppress(SystemExit):
    main(["--help"])
assert "torch" not in sys.modules
sys.modules.update(dict.fromkeys(["accelerate", "datasets", "timm", "torchvision", "lpips"]))
main(["match", {str(TOP)!r}, "-n", "1"])
assert not [name for name in sys.modules if name.startswith(("bc_gan.training", "gan_kit.training"))]
main(["prepare", ".", "-o", "set"])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "sheet" in result.stdout and 'pip install ".[train]"' in result.stderr
