import pytest

from nmt_cli.text.windows import WINDOW_LINES, file_windows, pipe_windows


@pytest.mark.parametrize("windows", [file_windows, pipe_windows])
def test_windows_are_bounded_and_lose_nothing(windows):
    lines = [str(number) for number in range(2 * WINDOW_LINES + 1)]
    found = list(windows(iter(lines)))
    assert [line for window in found for line in window] == lines
    assert max(map(len, found)) <= WINDOW_LINES
