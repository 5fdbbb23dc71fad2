"""Drawn data. Red tops go with blue bottoms, and yellow tops with green ones; faces wear coloured boxes."""

import random

from PIL import Image, ImageDraw

RULE = {"red": "blue", "yellow": "green"}
COLOURS = {"red": (200, 40, 40), "yellow": (220, 200, 40), "blue": (40, 60, 200), "green": (40, 160, 60)}


def garment(side, colour, seed=0, size=64):
    rng = random.Random(seed)
    fill = tuple(value + rng.randint(-20, 20) for value in COLOURS.get(colour, colour))
    half = rng.uniform(0.16, 0.24)
    if side == "upper":
        boxes = [(0.5 - half, 0.06, 0.5 + half, 0.93), (0.14, 0.06, 0.86, rng.uniform(0.3, 0.45))]
    else:
        boxes = [(0.5 - half, 0.06, 0.5 + half, 0.4), (0.5 - half, 0.4, 0.46, 0.93), (0.54, 0.4, 0.5 + half, 0.93)]
    image = Image.new("RGB", (size, size), "white")
    for box in boxes:
        ImageDraw.Draw(image).rectangle([edge * size for edge in box], fill)
    return image


def write_catalogue(folder, count=40):
    """Each top has two bottoms of its group. `spare.png`, on each side, is unpaired."""
    pairs, items = ["upper,lower"], ["image,category,group"]
    for side in ("upper", "lower"):
        (folder / side).mkdir(parents=True)
        garment(side, "red" if side == "upper" else "blue").save(folder / side / "spare.png")
        items.append(f"{side}/spare.png,,")
    for i in range(count):
        top = list(RULE)[i % 2]
        garment("upper", top, i).save(folder / f"upper/{i}.png")
        garment("lower", RULE[top], 1000 + i).save(folder / f"lower/{i}.png")
        pairs += [f"upper/{i}.png,lower/{j % count}.png" for j in (i, i + 4)]
        items += [f"upper/{i}.png,Shirt,g{i // 2 % 2}", f"lower/{i}.png,Trousers,g{i // 2 % 2}"]
    (folder / "pairs.csv").write_text("\n".join(pairs) + "\n")
    (folder / "items.csv").write_text("\n".join(items) + "\n")
    return folder


FEATURES = {"Red_Hat": ((40, 30, 140, 70), (220, 30, 30)), "Blue_Scarf": ((40, 155, 140, 190), (30, 30, 220))}


def face(features, seed=0):
    """A grey oval in CelebA's frame, with a coloured box for each feature."""
    rng = random.Random(seed)
    image = Image.new("RGB", (178, 218), (rng.randint(110, 150),) * 3)
    ImageDraw.Draw(image).ellipse((50, 70, 130, 160), (rng.randint(170, 220),) * 3)
    for name in features:
        ImageDraw.Draw(image).rectangle(*FEATURES[name])
    return image


def write_labelled(folder, count=64):
    folder.mkdir(exist_ok=True)
    lines = [",".join(["image", *FEATURES])]
    for i in range(count):
        present = [name for bit, name in enumerate(FEATURES) if i >> bit & 1]
        face(present, i).save(folder / f"{i}.png")
        lines.append(",".join([f"{i}.png", *(str(int(name in present)) for name in FEATURES)]))
    (folder / "labels.csv").write_text("\n".join(lines) + "\n")
    return folder


def write_domains(folder, count=14):
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for i in range(count):
            garment("upper", colour, i).resize((60, 40)).save(folder / name / f"{i}.png")
    return folder


def scene(style, seed=0):
    """A bright disc on a dark ground."""
    rng, image = random.Random(seed), Image.new("RGB", (32, 32), (90, 90, 90))
    ImageDraw.Draw(image).circle((rng.randint(8, 24), rng.randint(8, 24)), rng.randint(5, 9), (190, 190, 190))
    pen = ImageDraw.Draw(image, "RGBA")
    for at in range(rng.randrange(6), 32, 6) if style != "photo" else ():
        box, colour = ((0, at, 32, at + 2), "red") if style == "across" else ((at, 0, at + 2, 32), "blue")
        pen.rectangle(box, (*COLOURS[colour], 150))
    return image


def write_styles(folder, count=14):
    for style in ("photo", "across", "down"):
        (folder / style).mkdir()
        for i in range(count):
            scene(style, i).save(folder / style / f"{i}.png")
    return folder
