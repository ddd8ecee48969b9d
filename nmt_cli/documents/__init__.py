"""From a file to its segments, and back. A format's folder starts at its document.py."""
