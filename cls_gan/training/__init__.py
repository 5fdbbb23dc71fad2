"""The training of ClsGAN. Inference imports nothing from here."""
