"""Example garments. The bundled StyleGANs drew them; none is a photo."""

from pathlib import Path


def example_paths(side: str) -> list[Path]:
    return sorted(Path(__file__).parent.glob(f"{side}-*.png"))
