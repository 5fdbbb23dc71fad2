"""The generator of ClsGAN, as published and as we ship it."""
