"""Drawn garments with a planted rule: red tops go with blue bottoms, and yellow tops with green ones."""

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
