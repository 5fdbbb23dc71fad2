"""The training loop and its parts. Inference imports nothing from here."""
