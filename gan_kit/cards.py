"""The layout of a model card."""

import json
from collections.abc import Mapping
from typing import Any

from huggingface_hub import ModelCardData

from gan_kit.settings import flatten

OWN_TERMS = "The weights carry the terms of the photos, and of any model, that they were trained from."


def model_card(title: str, summary: str, usage: str, limits: str, tags: list[str], about: Mapping[str, Any]) -> str:
    """`about["terms"]`, if there, states the weights' terms; all else in `about` is listed as it is."""
    header = ModelCardData(library_name="makeover", pipeline_tag="image-to-image", license="other", tags=tags)
    facts = flatten({key: value for key, value in about.items() if key != "terms"})
    # Indented JSON is a code block that no user's text can close.
    listing = "\n".join(
        f"    {json.dumps(key)[1:-1]}: {json.dumps(value, ensure_ascii=False)}" for key, value in facts.items()
    )
    sections = [
        f"---\n{header.to_yaml()}\n---",
        f"# {title}\n\n{summary}",
        f"```python\n{usage}\n```",
        f"## Terms\n\n{about.get('terms', OWN_TERMS)}",
        f"## Limits\n\n{limits}",
        f"## How it was made and measured\n\n{listing or 'It carries no record of training.'}",
    ]
    return "\n\n".join(sections) + "\n"
