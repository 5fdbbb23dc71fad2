"""Measuring BC-GAN with networks that take no part in its training."""
