"""What both `evaluate` commands share. Inference imports nothing from here."""
