"""From source ids to target ids: the search, sampling and the forced pass."""
