"""What every Makeover model needs: images, model folders, devices, training and metrics."""
