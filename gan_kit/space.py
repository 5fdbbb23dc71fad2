"""Writing a folder that runs an app as a Hugging Face Space, with no other copy of Makeover."""

import re
import shutil
from collections.abc import Sequence
from importlib.metadata import requires, version
from pathlib import Path

from huggingface_hub import SpaceCardData

from gan_kit.files import require_unused
from gan_kit.hub import HubModel

APP = '''"""Makeover's app as a Hugging Face Space, which sets GRADIO_SERVER_NAME. Elsewhere it listens on loopback."""

import os
from pathlib import Path

from {package}.cli import Demo

models = sorted(str(path) for path in Path(__file__).parent.glob("models/*"))
Demo(model=models, host=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")).run()
'''
TERMS = "The code is MIT. The bundled models are for non-commercial research only."


def space_files(package: str, title: str, summary: str) -> dict[str, str]:
    """The three files that make a folder a Space."""
    header = SpaceCardData(
        title=title,
        sdk="gradio",
        sdk_version=version("gradio"),
        python_version="3.14",
        app_file="app.py",
        license="other",
    )
    needs = [need for need in requires("makeover") or [] if "extra" not in need and not need.startswith("gradio")]
    command = package.replace("_", "-")
    return {
        "README.md": f"---\n{header.to_yaml()}\n---\n\n{summary}\n\n{TERMS}\n\n"
        f"`{command} space -o FOLDER` writes these files together with the code and the models that they need.\n",
        "app.py": APP.format(package=package),
        "requirements.txt": "\n".join(needs) + "\n",
    }


def write_space(out: Path, package: str, title: str, summary: str, models: Sequence[tuple[str, HubModel]]) -> None:
    """`models`, each with the name that the user gave, take the place of the bundled ones if there are any."""
    require_unused(out)
    left_out = shutil.ignore_patterns("__pycache__", "data", "evaluation", "training", *["pretrained"] * bool(models))
    for name in ("gan_kit", package):
        shutil.copytree(Path(__file__).parents[1] / name, out / name, ignore=left_out)
    for name, text in space_files(package, title, summary).items():
        (out / name).write_text(text, encoding="utf-8")
    for name, model in models:
        model.save_pretrained(out / "models" / re.sub(r"\W+", "-", "-".join(Path(name).parts[-2:])).strip("-"))
