"""From prepared data to checkpoints."""
