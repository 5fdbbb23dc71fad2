"""The training stages of BC-GAN. Inference imports nothing from here."""
