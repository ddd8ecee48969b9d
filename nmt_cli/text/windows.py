"""A stream of lines in windows: large for sorting by length, yet never kept waiting."""

import threading
from collections.abc import Iterator
from itertools import islice
from queue import Empty, Queue

WINDOW_LINES = 8192
_WINDOW_CHARACTERS = 2_000_000
_READ_AHEAD = 256  # lines
_PATIENCE = 0.005  # seconds of silence after which a pipe's writer is taken to wait for us


def file_windows(lines: Iterator[str]) -> Iterator[list[str]]:
    for first in lines:
        window, characters = [first], len(first)
        for line in islice(lines, WINDOW_LINES - 1):
            window.append(line)
            if (characters := characters + len(line)) > _WINDOW_CHARACTERS:
                break
        yield window


def smaller_windows(windows: Iterator[list[str]], divisor: int) -> Iterator[list[str]]:
    """For work that holds `divisor` results for each line."""
    size = max(1, WINDOW_LINES // divisor)
    for window in windows:
        for start in range(0, len(window), size):
            yield window[start : start + size]


def parts_of(window: list[str], characters: int, by_length: bool) -> Iterator[list[int]]:
    """Indices into the window, for about so many characters at a time.

    With `by_length`, lines of like length share a part, so its batches have as little padding as
    the whole window's would.
    """
    order = list(range(len(window)))
    if by_length:
        order.sort(key=lambda index: -len(window[index]))
    part: list[int] = []
    size = 0
    for index in order:
        part.append(index)
        size += len(window[index])
        if size >= characters:
            yield part
            part, size = [], 0
    if part:
        yield part


def pipe_windows(lines: Iterator[str]) -> Iterator[list[str]]:
    """A window also ends when no more input is there, so that a co-process gets its answer."""
    queue: Queue[str | Exception] = Queue(_READ_AHEAD)

    def read() -> None:
        try:
            for line in lines:
                queue.put(line)
            queue.put(StopIteration())
        except Exception as error:
            queue.put(error)

    ending: list[Exception] = []

    def burst() -> Iterator[str]:
        item = queue.get()
        while isinstance(item, str):
            yield item
            try:
                item = queue.get(timeout=_PATIENCE)
            except Empty:
                return
        ending.append(item)

    threading.Thread(target=read, daemon=True).start()
    while not ending:
        yield from file_windows(burst())
    if not isinstance(ending[0], StopIteration):
        raise ending[0]
