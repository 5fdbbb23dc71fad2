"""The bundled models, on the example portrait."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter

from cls_gan import ClsGAN, NoFaceError, mtcnn
from cls_gan.alignment import aligned_crop
from cls_gan.cli import main
from cls_gan.examples import PORTRAIT
from gan_kit import devices
from gan_kit.images import GENERATED, read_image
from gan_kit.tensors import to_images

STORED = Path(__file__).parent / "stored"
PHOTO = read_image(PORTRAIT)


@pytest.fixture(scope="module")
def model():
    return ClsGAN.from_pretrained("celeba")


def change(after, before=PHOTO):
    return np.abs(np.asarray(after, float) - np.asarray(before)).max(2)


def psnr(first, second):
    return 10 * np.log10(255**2 / (np.square(np.asarray(first, float) - np.asarray(second)).mean() + 1e-9))


def crop_of(model, photo, like=None):
    return to_images(aligned_crop(photo, model.faces(like or photo)[0].placement, 128))[0]


def pair():
    """A smaller face on the left, and a larger one on the right."""
    photo = Image.new("RGB", (900, 512), "grey")
    photo.paste(PHOTO.resize((380, 380)))
    photo.paste(PHOTO, (388, 0))
    return photo


@pytest.mark.parametrize(
    ("name", "edits"), [("celeba", {"Black_Hair": 1}), ("seasons", {"summer": 1}), ("paintings", {"monet": 1})]
)
def test_bundled_models_give_their_stored_pictures_in_either_precision(name, edits, monkeypatch):
    model, given = ClsGAN.from_pretrained(name), STORED / "face.png"
    for bf16 in (False, True):
        monkeypatch.setattr(devices, "has_bf16", lambda _, bf16=bf16: bf16)
        assert psnr(model.edit(given, edits, aligned=True), read_image(STORED / f"{name}.png")) > 40
    assert psnr(read_image(given), read_image(STORED / f"{name}.png")) < 32
    assert "non-commercial" in model.card()


def test_predict(model):
    said = model.predict(PORTRAIT)
    assert list(said) == list(model.attributes)
    assert max(said["Eyeglasses"], said["Bald"], said["Mustache"]) < 0.2 and said["Mouth_Slightly_Open"] > 0.8


def test_edits_combine_and_leave_the_rest_of_the_photo(model):
    result = model.edit(PHOTO, {"glasses": 1, "black hair": 1})
    said = model.predict(result)
    assert result.size == PHOTO.size and min(said["Eyeglasses"], said["Black_Hair"]) > 0.5
    left, top, right, bottom = model.faces(PHOTO)[0].placement.bounds(PHOTO.size)
    outside = change(result)
    outside[top : bottom - 1, left + 1 : right - 1] = 0
    assert not outside.any()
    assert model.edit(PHOTO, {}).tobytes() == PHOTO.tobytes() == read_image(PORTRAIT).tobytes()


def test_a_large_tilted_off_centre_face_is_edited_as_its_crop_is(model):
    photo = Image.new("RGB", (2600, 1900), "grey")
    photo.paste(PHOTO.resize((1536, 1536), Image.Resampling.BICUBIC), (900, 250))
    photo = photo.rotate(15, Image.Resampling.BICUBIC, center=(1575, 610))
    crop, edits = crop_of(model, PHOTO), {"Bangs": 1, "Eyeglasses": 1}
    assert psnr(crop_of(model, photo).crop((24, 24, 104, 120)), crop.crop((24, 24, 104, 120))) > 27
    expected, result = model.edit(crop, edits, aligned=True), crop_of(model, model.edit(photo, edits), like=photo)
    assert psnr(result.crop((16, 16, 112, 120)), expected.crop((16, 16, 112, 120))) > psnr(crop, expected) + 3


def test_detail_finer_than_the_network_survives(model):
    grain = np.random.default_rng(0).normal(0, 6, (2048, 2048, 1))
    photo = Image.fromarray((np.asarray(PHOTO.resize((2048, 2048))) + grain).clip(0, 255).astype(np.uint8))
    cheek = (760, 470, 840, 530)
    before, after = (image.crop(cheek).convert("L") for image in (photo, model.edit(photo, {"Black_Hair": 1})))
    fine = [
        (np.asarray(image, float) - np.asarray(image.filter(ImageFilter.BoxBlur(2)))).std() for image in (before, after)
    ]
    assert fine[1] == pytest.approx(fine[0], rel=0.15)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("Mustache", 0.8),
        ("Bushy_Eyebrows", 0.8),
        ("Pale_Skin", 0.8),
        ("Eyeglasses", 1),
        ("Eyeglasses", 0.8),
    ],
)
def test_strength_goes_on_growing_beyond_1(model, name, start):
    sizes = [change(frame).mean() for frame in model.sweep(PHOTO, name, steps=4, start=start, stop=2)]
    assert sizes == sorted(set(sizes))


def test_a_sweep_grows_and_equals_single_edits(model):
    frames = model.sweep(PHOTO, "black hair", steps=5)
    sizes = [change(frame).mean() for frame in frames]
    assert sizes == sorted(set(sizes))
    assert psnr(frames[2], model.edit(PHOTO, {"Black_Hair": 0.8})) > 45


@pytest.mark.filterwarnings("ignore:Environment variable")
def test_the_detector_agrees_with_the_package_whose_weights_it_uses(monkeypatch):
    from facenet_pytorch import MTCNN

    box, marks = mtcnn.detect(PHOTO)[0]
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # or the package cannot read its own files
    boxes, _, points = MTCNN().detect(PHOTO, landmarks=True)
    side = box[2] - box[0]
    assert np.abs(box - boxes[0]).max() < 0.08 * side and np.abs(marks - points[0]).max() < 0.04 * side


def test_choosing_among_faces(model):
    photo = pair()
    faces = model.faces(photo)
    assert [face.box[0] > 450 for face in faces] == [True, False]
    for choice, expected in ((0, [False, True]), (1, [True, False]), ("all", [True, True]), (faces[1], [True, False])):
        changed = change(model.edit(photo, {"Eyeglasses": 1}, face=choice), photo)
        assert [changed[:, :388].any(), changed[:, 388:].any()] == expected
    with pytest.raises(ValueError, match="no face 2 in the photo: it has 2"):
        model.edit(photo, {"Bangs": 1}, face=2)


def test_a_small_face_and_one_cut_by_the_edge(model):
    far = Image.new("RGB", (3000, 2000), "grey")
    far.paste(PHOTO.resize((300, 300)), (2000, 300))
    for photo in (far, PHOTO.crop((170, 50, 300, 200))):
        assert change(model.edit(photo, {"Eyeglasses": 1}), photo).max() > 40


@pytest.mark.parametrize("size", [(300, 200), (1, 1), (4000, 10)])
def test_no_face_is_one_sentence(model, size):
    with pytest.raises(NoFaceError, match=r"^no face was found in the photo$"):
        model.edit(Image.new("RGB", size, "green"), {"Bangs": 1})


@pytest.mark.parametrize("size", [(1, 1), (37, 501), (1500, 1000), (5000, 40)])
def test_scenes_of_any_shape(size):
    photo = PHOTO.resize(size)
    result = ClsGAN.from_pretrained("paintings").edit(photo, {"Van Gogh": 1})
    assert result.size == size and change(result, photo).mean() > 2


def test_the_command_line(model, capsys):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 8, "private"
    PHOTO.rotate(-90).save("me.png", exif=exif)
    for _ in range(2):
        main(["edit", "me.png", "--add", "bangs", "--remove", "mouth open", "--set", "young=1.2", "-o", "out.png"])
    assert capsys.readouterr().out.split() == ["out.png", "out-2.png"]
    assert (
        read_image("out.png").tobytes()
        == model.edit(PHOTO, {"Bangs": 1, "Mouth_Slightly_Open": 0, "Young": 1.2}).tobytes()
    )
    assert set(Image.open("out.png").getexif().values()) == {GENERATED, "Makeover"}
    main(["edit", "me.png", "--add", "winter", "-o", "out.png", "--overwrite"])
    assert capsys.readouterr().out == "out.png\n" and read_image("out.png") != read_image("out-2.png")
    main(["predict", "me.png", "--json"])
    assert json.loads(capsys.readouterr().out) == pytest.approx(model.predict(PHOTO))
    pair().save("two.jpg")
    main(["predict", "two.jpg", "--face", "all", "--json"])
    assert len(json.loads(capsys.readouterr().out)["faces"]) == 2
    main(["sweep", "me.png", "monet", "--steps", "3", "-o", "sweep.gif"])
    main(["sweep", "me.png", "mustache", "--steps", "3"])
    assert (Image.open("sweep.gif").n_frames, Image.open("out/me-sweep.png").width) == (4, 3 * 512)
    for arguments, cause in (
        (["--add", "wig"], r"unknown attribute 'wig'; choose from Bald.*winter.*monet"),
        (["--add", "bangs", "--remove", "bangs"], "two different values"),
        (["--add", "beard", "--add", "winter"], "beard is in celeba and winter is in seasons"),
        (["--set", "bangs"], "NAME=VALUE"),
        (["--add", "bangs", "-o", "out.txt"], "cannot write"),
        ([], "say what to change"),
    ):
        with pytest.raises(SystemExit, match=cause):
            main(["edit", "me.png", *arguments])


def test_a_folder_goes_on_past_bad_files():
    Path("album/trip").mkdir(parents=True)
    for name in ("a.jpg", "trip/a.tif"):
        PHOTO.save(f"album/{name}")
    Path("album/broken.jpg").write_bytes(PORTRAIT.read_bytes()[:3000])
    Image.new("RGB", (64, 64)).save("album/empty.png")
    for _ in range(2):
        with pytest.raises(SystemExit, match=r"(?s)2 of 4 files.*broken\.jpg.*no face was found in album/empty\.png"):
            main(["edit", "album", "--add", "bangs", "-o", "album/edited"])
    written = sorted(path.relative_to("album/edited").as_posix() for path in Path("album/edited").rglob("*.*"))
    assert written == ["a-2.jpg", "a.jpg", "trip/a-2.png", "trip/a.png"]


def test_help_needs_no_torch_and_editing_nothing_of_training():
    script = (
        "import sys; from cls_gan.cli import main; assert 'torch' not in sys.modules;"
        f"main(['edit', {str(PORTRAIT)!r}, '--add', 'bangs']);"
        "assert not {'accelerate', 'bc_gan', 'datasets', 'gradio', 'timm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
