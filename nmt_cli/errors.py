"""The errors that are the user's to fix. Any other exception is a bug."""


class NmtError(Exception):
    """Its message says what is wrong, where, and what to do."""


class DamagedError(NmtError):
    """A stored file is missing, cut short or altered."""

    def __init__(self, fault: str, advice: str = "Copy it again, or make it anew.") -> None:
        super().__init__(fault, advice)
        self.fault = fault

    def __str__(self) -> str:
        return "\n".join(self.args)


class StoppedError(NmtError):
    """A signal ended the work early, and what was done is saved."""


def describe(error: OSError) -> str:
    """The system's complaint in one line, without its error number."""
    reason = error.strerror or str(error)
    return f"{error.filename}: {reason}." if error.filename else f"{reason}."
