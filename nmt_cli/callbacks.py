"""How the library tells its caller what is going on."""


class Reporter:
    """Callbacks that do nothing; the command line overrides them."""

    def note(self, message: str) -> None:
        """Something that was decided or done."""

    def warn(self, message: str) -> None:
        """Something that may spoil the result."""

    def progress(self, task: str, done: float, total: float | None, detail: str = "") -> None:
        """How far `task` has come. It is over once `done` reaches `total`."""


SILENT = Reporter()


class WithoutRepeats(Reporter):
    """Passes each note and warning on only once."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._said: set[str] = set()

    def note(self, message: str) -> None:
        if message not in self._said:
            self._reporter.note(message)
        self._said.add(message)

    def warn(self, message: str) -> None:
        if message not in self._said:
            self._reporter.warn(message)
        self._said.add(message)

    def progress(self, task: str, done: float, total: float | None, detail: str = "") -> None:
        self._reporter.progress(task, done, total, detail)
