import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms
from synthetic import garment

from gan_kit.images import GENERATED, list_images, read_image, save_generated

CLEAN = garment("upper", "red")


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "gif", "tiff", "bmp"])
def test_formats(suffix):
    CLEAN.save(f"a.{suffix}", quality=95)
    assert difference(read_image(f"a.{suffix}"), CLEAN) < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_exif_rotation_is_applied_and_metadata_dropped(suffix):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "camera"})
    CLEAN.rotate(90).save(f"a.{suffix}", exif=exif, quality=95)
    for source in (f"a.{suffix}", Image.open(f"a.{suffix}")):
        image = read_image(source)
        assert difference(image, CLEAN) < 4
        assert not image.info and not image.getexif()


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_transparency_becomes_white(mode):
    pixels = np.array(CLEAN.convert("RGBA"))
    pixels[pixels.min(2) == 255] = 0
    Image.fromarray(pixels).convert(mode).save("a.png")
    assert difference(read_image("a.png"), CLEAN) < 1


def test_grey_16_bit_and_cmyk():
    grey = CLEAN.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save("deep.png")
    CLEAN.convert("CMYK").save("print.tiff")
    assert read_image("deep.png") == read_image(np.asarray(grey)) == grey.convert("RGB")
    assert read_image("print.tiff") == CLEAN


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    Image.fromarray(np.asarray(CLEAN)[..., ::-1]).save("a.png", icc_profile=swapped)
    assert difference(read_image("a.png"), CLEAN) < 1


def test_the_callers_image_is_untouched():
    image = CLEAN.copy()
    image.info["note"] = "mine"
    read_image(image).paste("black", (0, 0, 9, 9))
    assert image.info == {"note": "mine"} and image.tobytes() == CLEAN.tobytes()


def test_bad_input_names_its_cause():
    Path("text.jpg").write_text("not a picture")
    CLEAN.save("whole.png")
    Path("cut.png").write_bytes(Path("whole.png").read_bytes()[:90])
    Image.new("1", (12_000, 11_000)).save("huge.png")
    for source, cause in [
        ("gone.jpg", "gone.jpg does not exist"),
        ("text.jpg", "text.jpg is not an image"),
        ("cut.png", "cut.png.*truncated"),
        ("huge.png", "huge.png.*120 megapixels"),
        (np.zeros((8, 8, 3)), "uint8"),
        (np.zeros((3, 8, 8), np.uint8), "height, width"),
        (None, "NoneType"),
    ]:
        with pytest.raises((OSError, ValueError), match=cause):
            read_image(source)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "GIF"]), st.floats(0, 0.99), st.binary(min_size=1, max_size=6))
def test_a_damaged_file_is_read_or_refused(kind, where, junk):
    file = io.BytesIO()
    CLEAN.save(file, kind)
    file.seek(int(where * file.tell()))
    file.write(junk)
    try:
        assert read_image(io.BytesIO(file.getvalue())).mode == "RGB"
    except OSError as error:
        assert "the image" in str(error)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_outputs_are_marked_as_generated(name):
    save_generated(CLEAN, Path(name))
    assert GENERATED in Image.open(name).getexif().values()


def test_listing_skips_hidden_and_other_files():
    Path("shop/deep").mkdir(parents=True)
    for name in ("b.JPG", "deep/a.png", "._b.JPG", "notes.txt"):
        Path("shop", name).touch()
    assert list_images(Path("shop")) == [Path("shop/b.JPG"), Path("shop/deep/a.png")]
