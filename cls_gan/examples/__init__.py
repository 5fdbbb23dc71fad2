"""The example portrait: NASA's photo of the astronaut Eileen Collins, which is in the public domain."""

from pathlib import Path

PORTRAIT = Path(__file__).parent / "portrait.jpg"
