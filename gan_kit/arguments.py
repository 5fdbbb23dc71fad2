"""Checks of what users pass to a model."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Integral


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def name_key(name: str) -> str:
    """Names are forgiving: `t shirts` is `T-Shirt`, and `Cézanne` is `cezanne`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name.casefold())).removesuffix("s")


def name_index(kind: str, name: str, names: Sequence[str], synonyms: Mapping[str, str]) -> int:
    """The place of `name` among `names`, or an error that lists them."""
    known = {name_key(synonym): names.index(meant) for synonym, meant in synonyms.items() if meant in names}
    known |= {name_key(other): index for index, other in enumerate(names)}
    if (index := names.index(name) if name in names else known.get(name_key(str(name)))) is None:
        raise ValueError(f"unknown {kind} {name!r}; choose from {', '.join(names)}")
    return index
