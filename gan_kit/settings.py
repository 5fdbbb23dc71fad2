"""Configs are nested frozen dataclasses. This turns them into plain data and back, strictly."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import dacite


def from_plain[T](kind: type[T], data: Mapping[str, Any]) -> T:
    """Rebuild a config from JSON data. An unknown key or a wrong type is an error."""
    hooks = {float: lambda value: float(value) if type(value) in (int, str) else value}
    try:
        return dacite.from_dict(kind, data, dacite.Config(strict=True, cast=[tuple], type_hooks=hooks))
    except (dacite.DaciteError, TypeError, ValueError) as error:
        raise ValueError(f"bad settings: {error}") from error


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def override[T](config: T, assignments: Iterable[str]) -> T:
    """Apply assignments such as `matcher.batch=64`. A value is JSON, or else a bare word."""
    data = asdict(config)  # type: ignore[call-overload]
    known = flatten(data)
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if key not in known or not text:
            raise ValueError(f"cannot set {assignment!r}: write NAME=VALUE, with a name from {', '.join(known)}")
        *parents, leaf = key.split(".")
        section = data
        for parent in parents:
            section = section[parent]
        try:
            section[leaf] = json.loads(text)
        except json.JSONDecodeError:
            section[leaf] = text
    return from_plain(type(config), data)


def require_positive(config: object, *names: str) -> None:
    for name in names:
        if not getattr(config, name) > 0:
            raise ValueError(f"{name} must be above 0, got {getattr(config, name)}")
