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
