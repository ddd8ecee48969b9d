"""From text to piece ids and back."""
