import json
from pathlib import Path

import datasets
import pytest
from synthetic import garment

from bc_gan.cli import main
from bc_gan.data import duplicates
from bc_gan.data.prepare import open_outfits

PALETTE = [(r, g, b) for r in (30, 190) for g in (30, 190) for b in (30, 110, 190)]
KINDS = {
    "upper": (11, "tops", "Tank Tops"),
    "lower": (237, "bottoms", "Skinny Jeans"),
    "other": (42, "shoes", "Bikini Tops"),
}


def outfits():
    """Outfits 0 and 1 share a top, photographed twice. The last has no bottom."""
    for number in range(7):
        top = garment("upper", PALETTE[max(1, number)], max(1, number)).resize((90 + number, 90 + number))
        yield (
            number,
            [("upper", top), ("other", top), *[("lower", garment("lower", PALETTE[number], number))] * (number < 6)],
        )


def write_polyvore(layout):
    root, lists, metadata, rows = Path(layout), [], {}, []
    for number, items in outfits():
        lists.append({"set_id": str(number), "items": []})
        for index, (kind, picture) in enumerate(items):
            name = f"{number}_{2 * index}"
            path = root / "images" / (f"{number}/{2 * index}.jpg" if layout == "maryland" else f"{name}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            picture.save(path, quality=95)
            lists[-1]["items"].append({"index": 2 * index, "categoryid": KINDS[kind][0], "item_id": name})
            metadata[name] = {"semantic_category": KINDS[kind][1]}
            rows.append({"image": {"bytes": path.read_bytes()}, "category": KINDS[kind][2], "item_ID": name})
    if layout == "hub":
        datasets.DatasetDict(data=datasets.Dataset.from_list(rows).cast_column("image", datasets.Image())).save_to_disk(
            root
        )
        return root
    (root / "polyvore_item_metadata.json").write_text(json.dumps(metadata))
    for part, some in (("train", lists[:4]), ("test", lists[4:])):
        path = root / (f"label/{part}_no_dup.json" if layout == "maryland" else f"disjoint/{part}.json")
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(some))
    return root


@pytest.mark.parametrize("layout", ["maryland", "outfits", "hub"])
def test_every_layout_gives_the_same_merged_pairs(layout, capsys):
    main(["prepare", str(write_polyvore(layout)), "-o", "set", "--lpips", "untrained", "--json"])
    assert json.loads(capsys.readouterr().out)["garments_by_matches"] == {"upper": {"1": 4, "2": 1}, "lower": {"1": 6}}
    splits = open_outfits("set", Path("unused"))
    tops = {name for part in ("train", "test") for name in splits[f"upper_to_lower_{part}"]["id"]}
    assert {name for part in ("train", "test") for (name,) in splits[f"lower_to_upper_{part}"]["matches"]} == tops


def test_bad_files_are_named():
    root = write_polyvore("maryland")
    (root / "images/3/4.jpg").unlink()
    with pytest.raises(SystemExit, match=r"train_no_dup\.json, outfit 3: .*3/4\.jpg does not exist"):
        main(["prepare", str(root), "-o", "set"])
    escaping = [{"set_id": "../..", "items": [{"index": 1, "categoryid": 11}]}]
    for content, cause in (("[", "not valid JSON"), ("[{}]", "not a list of"), (json.dumps(escaping), "lies outside")):
        (root / "label/test_no_dup.json").write_text(content)
        with pytest.raises(SystemExit, match=cause):
            main(["prepare", str(root), "-o", "set"])


def test_only_near_neighbours_are_compared():
    pictures = [garment("upper", PALETTE[i % 2], 0) for i in range(200)]
    assert len(duplicates._near_pairs(range(200), pictures.__getitem__)) <= (duplicates.NEIGHBOURS + 1) * 200
    assert duplicates.originals(range(200), pictures.__getitem__, 0.01, "untrained") == {i: i % 2 for i in range(200)}
