"""The two sides of an outfit, and the two directions between them."""

from typing import Literal, get_args

Direction = Literal["upper-to-lower", "lower-to-upper"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)


def sides(direction: Direction) -> tuple[str, str]:
    """The given side and the made side."""
    given, made = direction.split("-to-")
    return given, made


def reverse(direction: Direction) -> Direction:
    return DIRECTIONS[1 - DIRECTIONS.index(direction)]
