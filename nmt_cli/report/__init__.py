"""nmt report: runs side by side, in one self-contained page."""
