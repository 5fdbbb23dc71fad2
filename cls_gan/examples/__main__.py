"""`python -m cls_gan.examples`: a sheet of the bundled models' edits of the example portrait."""

from pathlib import Path

from PIL import Image, ImageDraw

from cls_gan.examples import PORTRAIT
from cls_gan.model import ClsGAN
from gan_kit.files import unused
from gan_kit.images import contact_sheet, read_image, save_generated

HEAD, COLUMNS = (106, 0, 346, 240), 6
EDITS: dict[str, list[dict[str, float]]] = {
    "celeba": [
        {},
        {"Bangs": 0},
        {"Eyeglasses": 1},
        {"Black_Hair": 1},
        {"Blond_Hair": 1.3},
        {"Mouth_Slightly_Open": 0},
        {"Bushy_Eyebrows": 1},
        {"Pale_Skin": 1},
        {"Young": 0},
        {"Brown_Hair": 1.3},
        {"Mustache": 1},
        {"Bald": 1},
        {"Bangs": 0, "Black_Hair": 1},
        {"Blond_Hair": 1.3, "Eyeglasses": 1},
    ],
    "paintings": [{"monet": 1}, {"vangogh": 1}, {"cezanne": 1}, {"ukiyoe": 1}],
}


def captioned(picture: Image.Image, edits: dict[str, float]) -> Image.Image:
    tile = Image.new("RGB", (picture.width, picture.height + 20), "white")
    tile.paste(picture)
    caption = ", ".join(f"{name} {value}" for name, value in edits.items()) or "the photo"
    ImageDraw.Draw(tile).text((4, picture.height + 2), caption, "black", font_size=13)
    return tile


photo, tiles = read_image(PORTRAIT), []
for name, requests in EDITS.items():
    results = ClsGAN.from_pretrained(name).edit_many(photo, requests)
    tiles += [captioned(result.crop(HEAD), edits) for result, edits in zip(results, requests, strict=True)]
path = unused(Path("out/edits.png"))
save_generated(contact_sheet([tiles[i : i + COLUMNS] for i in range(0, len(tiles), COLUMNS)]), path)
print(f"{path}: the example portrait, then edits of it")
