"""`python -m bc_gan.examples`: a sheet of the bundled models' matches for the example garments."""

from pathlib import Path

from bc_gan.directions import DIRECTIONS, sides
from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from gan_kit.files import unused
from gan_kit.images import contact_sheet, read_image, save_generated

rows: list[list] = []
for direction in DIRECTIONS:
    model = BCGAN.from_pretrained(direction)
    for example in example_paths(sides(direction)[0]):
        rows.append([read_image(example), *(match.image for match in model.generate(example, n=8, seed=len(rows)))])
path = unused(Path("out/matches.png"))
save_generated(contact_sheet(rows), path)
print(f"{path}: each row is a given garment, then its matches, best first")
