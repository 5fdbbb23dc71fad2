"""Makeover's app as a Hugging Face Space, which sets GRADIO_SERVER_NAME. Elsewhere it listens on loopback."""

import os
from pathlib import Path

from bc_gan.cli import Demo

models = sorted(str(path) for path in Path(__file__).parent.glob("models/*"))
Demo(model=models, host=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")).run()
