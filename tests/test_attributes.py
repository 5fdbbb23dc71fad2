import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cls_gan import Attributes
from cls_gan.data.celeba import ATTRIBUTES, exclusive_groups

FACES = Attributes(ATTRIBUTES, exclusive_groups(ATTRIBUTES))
PAINTERS = Attributes(("cezanne", "photo", "vangogh"), domains=True)


def difference(attributes, edits, **estimates):
    now = torch.tensor([[estimates.get(name, 0.0) for name in attributes.names]])
    values = attributes.difference(attributes.wishes(edits)[None], now)[0].tolist()
    return {name: round(value, 3) for name, value in zip(attributes.names, values, strict=True) if abs(value) > 1e-4}


@given(
    st.sampled_from(ATTRIBUTES),
    st.sampled_from([" ", "-", "_", ""]),
    st.sampled_from([str.lower, str.upper, str.title]),
)
def test_names_are_forgiving(name, gap, case):
    assert FACES.index(case(f" {name.replace('_', gap)} ")) == ATTRIBUTES.index(name)


def test_everyday_names():
    assert [FACES.names[FACES.index(name)] for name in ("glasses", "blonde")] == ["Eyeglasses", "Blond_Hair"]
    assert [PAINTERS.index(name) for name in ("Cézanne", "Van Gogh")] == [0, 2]


def test_an_opposite_counts_down_unless_the_model_has_that_name():
    assert difference(FACES, {"Beard": 1, "old": 0.75}, No_Beard=1, Young=1) == {"No_Beard": -1, "Young": -0.75}
    assert difference(Attributes(("Old", "Young")), {"old": 1}) == {"Old": 1}
    assert FACES.knows("mouth closed") and FACES.find("beard") is None and not PAINTERS.knows("beard")


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"beard": 1, "No_Beard": 1}, "two different values"),
        ({"wig": 1}, "unknown attribute 'wig'; choose from Bald, Bangs"),
        ({"Bangs": 2.5}, "from -1 to 2"),
        ({"Bangs": float("nan")}, "from -1 to 2"),
        ({"Bangs": "yes"}, "takes a number"),
        ({"Bangs": 1, "bangs": 0}, "two different values"),
        ({"Black_Hair": 1, "Blond_Hair": 1}, "Black_Hair and Blond_Hair rule each other out"),
        (["Bangs"], "map names to values"),
    ],
)
def test_bad_requests_name_the_cause(edits, cause):
    with pytest.raises(ValueError, match=cause):
        FACES.wishes(edits)


def test_unnamed_attributes_stay_and_rivals_yield_by_degrees():
    now = {"Black_Hair": 0.8, "Male": 0.9, "Bangs": 0.4}
    assert difference(FACES, {}, **now) == {}
    assert difference(FACES, {"Blond_Hair": 1}, **now) == {"Blond_Hair": 1, "Black_Hair": -0.8}
    assert difference(FACES, {"Blond_Hair": 0.5}, **now) == {"Blond_Hair": 0.5, "Black_Hair": -0.4}
    assert difference(FACES, {"Blond_Hair": 2, "Male": 0}, **now) == {"Blond_Hair": 2, "Black_Hair": -0.8, "Male": -0.9}
    assert difference(FACES, {"Bald": 0}, **now) == {}


def test_domains_always_sum_to_one():
    now = {"photo": 0.6, "cezanne": 0.3, "vangogh": 0.1}
    assert difference(PAINTERS, {"vangogh": 1}, **now) == {"vangogh": 0.9, "photo": -0.6, "cezanne": -0.3}
    assert difference(PAINTERS, {"photo": 0}, **now) == {"photo": -0.6, "cezanne": 0.45, "vangogh": 0.15}


def test_a_style_that_is_asked_for_is_given_also_to_a_photo_that_seems_to_have_it():
    def push(edits, *estimates):
        return PAINTERS.push(PAINTERS.wishes(edits)[None], torch.tensor([estimates]))[0].tolist()

    misread = (0.9, 0.1, 0.0)
    assert push({"cezanne": 1}, *misread) == pytest.approx([1, -1, 0], abs=1e-4)
    assert push({"cezanne": 0}, *misread) == pytest.approx([-0.9, 0.9, 0], abs=1e-4)
    sweep = torch.tensor([push({"cezanne": tenths / 10}, *misread)[0] for tenths in range(-10, 21)]).diff()
    assert sweep.min() > 0 and sweep.max() < 0.3
    assert push(dict(zip(PAINTERS.names, misread, strict=True)), *misread) == [0, 0, 0]
    assert push({"photo": 1}, 0.0, 1.0, 0.0) == [0, 0, 0]
    blond = FACES.wishes({"Blond_Hair": 1})[None]
    assert not FACES.push(blond, blond.nan_to_num(0.0)).any()


def test_a_flip_clears_rivals_only_when_it_switches_on():
    labels = torch.tensor([[name in ("No_Beard", "Bangs") for name in ATTRIBUTES]] * 3)
    which = torch.tensor([FACES.index(name) for name in ("Mustache", "No_Beard", "Bald")])
    present = [{name for name, on in zip(ATTRIBUTES, row, strict=True) if on} for row in FACES.flipped(labels, which)]
    assert present == [{"Mustache", "Bangs"}, {"Bangs"}, {"No_Beard", "Bald"}]


def test_a_combined_edit_is_made_in_turns_that_keep_rivals_together():
    whole = torch.zeros(13).index_put((torch.tensor([1, 2, 3, 6]),), torch.tensor([1, -0.8, 1, 0.5]))
    parts = FACES.in_turn(whole)
    assert [part.nonzero().flatten().tolist() for part in parts] == [[1], [2, 3], [6]] and sum(parts).equal(whole)
