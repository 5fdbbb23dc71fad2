import csv
import shutil
import tempfile
from pathlib import Path

import pytest
import torch
from datasets import load_from_disk
from hypothesis import given
from hypothesis import strategies as st

from bc_gan.data.catalogue import read_catalogue
from bc_gan.data.outfits import Outfits, same_group
from bc_gan.data.prepare import held_out, open_outfits, prepare
from bc_gan.directions import DIRECTIONS
from gan_kit.tables import read_table


@pytest.fixture
def shop(catalogue):
    return Path(shutil.copytree(catalogue, "shop"))


def append(path, text):
    path.write_text(path.read_text() + text)


def facts(folder):
    garments, problems = read_catalogue(folder)
    return [(g.id, g.side, g.category, g.group, g.matches) for g in garments], problems


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_the_split_is_four_to_one_with_no_given_garment_on_both_sides(prepared, direction):
    splits = load_from_disk(prepared)
    train, test = (Outfits(splits, direction, 32, part) for part in ("train", "test"))
    assert (len(train.pairs), len(test.pairs)) == (64, 16)
    assert not set(train.given.ids) & set(test.given.ids)
    extra = set(train.made.ids) - {train.made.ids[i] for i in train.pairs[:, 1]}
    assert [Path(name).name for name in extra] == ["spare.png"]  # and none known only from test pairs
    kept, validation = Outfits(splits, direction, 32, validate=True), Outfits(splits, direction, 32, "validation")
    assert sorted(kept.given.ids + validation.given.ids) == sorted(train.given.ids)


@given(st.lists(st.integers(1, 5), min_size=30, max_size=60), st.integers(0, 9))
def test_a_fifth_of_the_pairs_is_held_out(counts, seed):
    chosen = held_out({str(i): count for i, count in enumerate(counts)}, seed)
    assert abs(sum(counts[int(name)] for name in chosen) - sum(counts) / 5) < 5


@given(st.lists(st.integers(0, 3), min_size=1, max_size=20))
def test_a_contrast_comes_from_the_same_group(labels):
    groups, everyone = torch.tensor(labels), torch.arange(len(labels))
    others = same_group(groups, everyone)
    assert groups[others].equal(groups)
    assert (others == everyone).equal(groups.bincount()[groups] == 1)


def test_a_prepared_set_outlives_its_source_and_is_never_overwritten(shop):
    prepare(shop, Path("set"))
    with pytest.raises(FileExistsError):
        prepare(shop, Path("set"))
    shutil.rmtree(shop)
    row = load_from_disk("set")["upper_to_lower_test"][0]
    assert (row["image"].size, row["category"], row["format_version"]) == ((64, 64), "Shirt", 1)


def test_a_newer_format_is_refused(prepared):
    load_from_disk(prepared).map(lambda _: {"format_version": 2}, keep_in_memory=True).save_to_disk("new")
    with pytest.raises(ValueError, match="upgrade"):
        open_outfits("new", Path())


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , ").replace("\n", " \n\n,,\n"),
        lambda text: "Spring, summer\n\n" + text.split("\n", 1)[0].upper() + "\n" + text.split("\n", 1)[1],
        lambda text: text.replace("/", "\\"),
        lambda text: text + text,
    ],
)
def test_tables_as_people_save_them(catalogue, shop, resave):
    for table in shop.glob("*.csv"):
        table.write_bytes(resave(table.read_text()).encode())
    assert facts(shop) == facts(catalogue)


CELL = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)


@given(st.lists(st.tuples(CELL, CELL), max_size=5), st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_ALL, 0]))
def test_any_written_table_reads_back(cells, delimiter, quoting):
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "t.csv")).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("upper", "lower"), *cells])
        assert [(row["upper"], row["lower"]) for _, row in read_table(path, ["upper", "lower"])] == cells


def test_every_bad_row_and_photo_is_named(shop):
    (shop / "upper/3.png").write_text("broken")
    append(
        shop / "pairs.csv", "upper/gone.png,lower/1.png\n../x.png,lower/1.png\nlower/1.png,lower/2.png\nupper/1.png,\n"
    )
    with pytest.raises(ValueError) as caught:
        prepare(shop, Path("set"))
    lines = str(caught.value).splitlines()[1:]
    expected = [(8, "3.png is not an image"), (82, "does not exist"), (83, "outside"), (84, "both"), (85, "empty")]
    assert len(lines) == len(expected)
    for number, cause in expected:
        assert any(f"pairs.csv, line {number}:" in line and cause in line for line in lines)
    assert not Path("set").exists()
    splits, problems = prepare(shop, Path("set"), skip_bad=True)
    assert len(problems) == 5
    assert sum(len(Outfits(splits, "lower-to-upper", 32, part).pairs) for part in ("train", "test")) == 78


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"top,bottom\na,b\n", "upper, lower"),
        ("upper,lower\né,b".encode("cp1252"), "UTF-8"),
        (b"upper,lower\n", "too few"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(content, cause):
    Path("pairs.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        prepare(Path(), Path("set"))
