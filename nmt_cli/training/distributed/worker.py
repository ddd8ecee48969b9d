"""The program that `supervise` starts for each rank."""

import os
import pickle
import sys
import threading
import traceback
from typing import IO, Any

from nmt_cli.callbacks import Reporter
from nmt_cli.devices import keep_freed_memory
from nmt_cli.errors import NmtError
from nmt_cli.training.processes import stopping_on_signals, train_as_rank


class _PipeReporter(Reporter):
    def __init__(self, pipe: IO[bytes]) -> None:
        self.pipe = pipe

    def send(self, kind: str, content: Any) -> None:
        try:
            self.pipe.write(pickle.dumps((kind, content)))
            self.pipe.flush()
        except BrokenPipeError:
            os._exit(1)

    def note(self, message: str) -> None:
        self.send("note", (message,))

    def warn(self, message: str) -> None:
        self.send("warn", (message,))

    def progress(self, task: str, done: float, total: float | None, detail: str = "") -> None:
        self.send("progress", (task, done, total, detail))


def _obey_supervisor(stop: threading.Event) -> None:
    while sys.stdin.buffer.read(1):
        stop.set()
    os._exit(1)


def main() -> None:
    reporter = _PipeReporter(os.fdopen(os.dup(1), "wb"))
    # What libraries print, as NCCL does under NCCL_DEBUG, must reach the user and not that pipe.
    os.dup2(2, 1)
    request, spec = pickle.load(sys.stdin.buffer)
    keep_freed_memory()
    stop = threading.Event()
    threading.Thread(target=_obey_supervisor, args=(stop,), daemon=True).start()
    failure: Exception | None = None
    with stopping_on_signals(stop):
        try:
            train_as_rank(request, spec, stop, reporter)
        except (NmtError, OSError) as error:
            failure = error
        except Exception:
            failure = RuntimeError(f"in training process {spec.rank}:\n{traceback.format_exc()}")
        reporter.send("end", failure)
    os._exit(1 if failure else 0)  # an orderly exit could wait for a peer that is gone


if __name__ == "__main__":
    main()
