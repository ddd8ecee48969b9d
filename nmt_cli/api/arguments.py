"""Checks of the arguments that several functions take. For a command, click has made them."""

from nmt_cli.errors import NmtError


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and (type(count) is not int or count < 1):
            raise NmtError(f"{name} must be a whole number of 1 or more, not {count!r}.")


def use_threads(threads: int | None) -> None:
    """Sets torch's number of threads for the whole process. None leaves it as it is."""
    import torch

    check_counts(threads=threads)
    if threads:
        torch.set_num_threads(threads)
