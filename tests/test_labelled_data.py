import json
import shutil
import zipfile
from pathlib import Path

import datasets
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from synthetic import COLOURS, face, write_domains, write_labelled

from cls_gan.cli import main
from cls_gan.data.celeba import ATTRIBUTES
from cls_gan.data.labelled import attributes_of
from cls_gan.data.prepare import open_labelled, prepare
from cls_gan.data.sources import read_source
from cls_gan.examples import PORTRAIT

NAMES = [*ATTRIBUTES, "Smiling", "Wearing_Hat"]
LABELS = np.random.default_rng(0).random((10, len(NAMES))) < 0.5


def write_celeba(layout):
    root = Path(layout)
    pictures = root / {"kaggle": "img_align_celeba/img_align_celeba", "official": "Img/img_align_celeba"}.get(
        layout, "img_align_celeba"
    )
    pictures.mkdir(parents=True)
    for i in range(len(LABELS)):
        face([], i).save(pictures / f"{i:06d}.png")
    rows = [[f"{i:06d}.png", *(" 1" if on else "-1" for on in row)] for i, row in enumerate(LABELS)]
    if layout == "kaggle":
        (root / "list_attr_celeba.csv").write_text("\n".join(map(",".join, [["image_id", *NAMES], *rows])))
        (root / "list_bbox_celeba.csv").write_text("image_id,x_1\n")
    elif layout == "hub":
        columns = {"image": [face([], i) for i in range(10)], "celeb_id": list(range(10))}
        table = datasets.Dataset.from_dict(columns | dict(zip(NAMES, LABELS.T.tolist(), strict=True)))
        datasets.DatasetDict(test=table.select([8, 9]), train=table.select(range(8))).save_to_disk(root)
    else:
        table = root / ("Anno" if layout == "official" else "")
        table.mkdir(exist_ok=True)
        lines = ["10"] * (layout != "uncounted") + [" ".join(NAMES) + " ", *map(" ".join, rows)]
        (table / "list_attr_celeba.txt").write_bytes("\r\n".join(lines).encode() + b"\r\n")
    if layout == "zipped":
        with zipfile.ZipFile(root / "img_align_celeba.zip", "w") as archive:
            for path in pictures.iterdir():
                archive.write(path, path.relative_to(root))
        shutil.rmtree(pictures)
    return root


@pytest.mark.parametrize("layout", ["official", "uncounted", "zipped", "kaggle", "hub"])
def test_every_layout_of_celeba_gives_the_papers_set(layout):
    splits, _ = prepare(str(write_celeba(layout)), Path("set"))
    shutil.rmtree(layout)
    assert splits.num_rows == {"train": 8, "test": 2}
    attributes = attributes_of(splits)
    assert attributes.names == ATTRIBUTES and ("Bald", "Bangs") in attributes.exclusive
    assert splits["test"]["labels"][:] == [np.flatnonzero(row[:13]).tolist() for row in LABELS[8:]]
    expected = face([], 9).crop((4, 24, 174, 194)).resize((128, 128), Image.Resampling.BICUBIC)
    assert splits["test"][1]["image"].tobytes() == expected.tobytes()


def test_attributes_can_be_chosen(capsys):
    main(["prepare", str(write_celeba("official")), "-o", "set", "--attributes", "smiling, bangs", "--json"])
    assert json.loads(capsys.readouterr().out)["attributes"] == ["Smiling", "Bangs"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(",;\t"),
    st.sampled_from([("1", "0"), ("1", "-1"), ("Yes", "no"), ("TRUE", "FALSE")]),
    st.sampled_from(["image", "File name", "IMAGE_ID"]),
    st.sampled_from(["", "\ufeff", "Our photos\n\n"]),
    st.sampled_from(["\n", "\r\n", " \n\n"]),
    st.sampled_from("/\\"),
)
def test_a_table_as_people_save_it(delimiter, words, image, top, end, slash):
    rows = [["note", image, " Hat ", "Scarf"], ["new", f"a{slash}1.png", *words], ["", f"a{slash}2.png", *words[::-1]]]
    Path("labels.csv").write_bytes((top + end.join(map(delimiter.join, rows))).encode())
    source = read_source(".")
    assert (source.names, source.problems) == (["Hat", "Scarf"], [])
    assert [(photo.id, list(photo.labels)) for photo in source.photos] == [("a/1.png", [1, 0]), ("a/2.png", [0, 1])]


def test_every_bad_row_is_named_and_nothing_is_written():
    folder = write_labelled(Path("photos"), 12)
    (folder / "1.png").write_text("no picture")
    (folder / "2.png").unlink()
    face([]).save("outside.png")
    with (folder / "labels.csv").open("a") as table:
        table.write("../outside.png,1,0\n3.png,maybe,0\n4.png,1,1\n")
    with pytest.raises(ValueError) as caught:
        prepare("photos", Path("set"), subject="faces")
    said = str(caught.value)
    for part in ("line 3: ", "1.png is not an image", "2.png does not exist", "line 14: ../outside.png lies outside"):
        assert part in said
    assert "line 15: Red_Hat is 'maybe'" in said and "4.png has other labels in labels.csv, line 6" in said
    assert not Path("set").exists()
    splits, problems = prepare("photos", Path("set"), subject="faces", skip_bad=True)
    assert (sum(splits.num_rows.values()), len(problems)) == (10, 5)
    with pytest.raises(FileExistsError):
        prepare("photos", Path("set"))


def test_folders_become_domains_with_an_even_split():
    splits, _ = prepare(str(write_domains(Path("photos"))), Path("set"))
    assert attributes_of(splits).domains and attributes_of(splits).names == tuple(sorted(COLOURS))
    assert (splits["test"]["subject"][0], splits["test"][0]["image"].size) == ("scenes", (256, 256))
    assert sorted(labels[0] for labels in splits["test"]["labels"]) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert not set(splits["train"]["id"]) & set(splits["test"]["id"])


def test_portraits_are_recognised_and_aligned():
    for name, angles in (("left", (12, 6)), ("right", (-12, -6))):
        Path(f"photos/{name}").mkdir(parents=True)
        for angle in angles:
            Image.open(PORTRAIT).rotate(angle, center=(225, 120)).save(f"photos/{name}/{angle}.png")
    splits, _ = prepare("photos", Path("set"))
    first, *others = (np.asarray(row["image"], float)[32:110, 32:96] for row in splits["train"])
    assert splits["train"]["subject"][0] == "faces"
    assert all(np.abs(first - other).mean() < 10 for other in others)


def test_other_sources_are_refused(labelled, prepared):
    Path("empty").mkdir()
    newer = datasets.load_from_disk(labelled).map(lambda row: {"format_version": 2}, keep_in_memory=True)
    newer.save_to_disk("newer")
    for source, cause in (
        ("empty", "neither a table"),
        ("newer", "upgrade"),
        (prepared, "cls-gan prepare"),
        ("no", "not a"),
    ):
        with pytest.raises((ValueError, OSError), match=cause):
            open_labelled(str(source), Path("work"))
