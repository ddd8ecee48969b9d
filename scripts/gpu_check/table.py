"""Runs each row in a process of its own, so that a crash or a hang costs only that row."""

import faulthandler
import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path

_LINES_OF_OUTPUT = 30  # shown for a failed row


class CheckError(Exception):
    """The row ran, and its result is wrong."""


class SkippedError(Exception):
    """The row cannot run on this device."""


@dataclass(frozen=True)
class Row:
    name: str
    check: Callable[[Path], str]  # is given an empty folder, and returns what it found
    seconds: float = 120  # after which it counts as hung


def print_table(rows: Sequence[Row], work: Path, start_method: str) -> bool:
    """Prints each row as it ends, and then what the failed ones printed. Returns if none failed."""
    width = max(len(row.name) for row in rows)
    print(f"| {'check':{width}} | result  | seconds | found |\n|---|---|--:|---|", flush=True)
    outputs = {}
    for number, row in enumerate(rows):
        folder, output = work / f"row-{number}", work / f"row-{number}.txt"
        folder.mkdir()
        output.touch()
        began = time.monotonic()
        result, found = _run(row, folder, output, start_method)
        seconds, found = time.monotonic() - began, " ".join(found.replace("|", "/").split())
        print(f"| {row.name:{width}} | {result:7} | {seconds:7.0f} | {found} |", flush=True)
        if result == "FAILED":
            outputs[row.name] = output.read_text("utf-8", errors="replace").splitlines()
    for name, lines in outputs.items():
        print(f"\nOutput of '{name}':\n```", *lines[-_LINES_OF_OUTPUT:], "```", sep="\n")
    return not outputs


def _run(row: Row, folder: Path, output: Path, start_method: str) -> tuple[str, str]:
    context = get_context(start_method)
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_check, args=(row, folder, output, sender))
    process.start()
    sender.close()  # so that the pipe ends when the process does
    try:
        if not receiver.poll(row.seconds):
            return "FAILED", f"no result within {row.seconds:g} seconds"
        return receiver.recv()
    except (EOFError, BrokenPipeError):
        process.join(row.seconds)
        return "FAILED", f"the process died with status {process.exitcode}"
    finally:
        process.kill()  # training workers end when their supervisor does
        process.join()
        receiver.close()


def _check(row: Row, folder: Path, output: Path, sender: Connection) -> None:
    with output.open("w", encoding="utf-8", buffering=1) as log:
        sys.stdout = sys.stderr = log
        for descriptor in (1, 2):  # where CUDA, NCCL and the workers write
            os.dup2(log.fileno(), descriptor)
        # A crash, or a hang shortly before its end, leaves the stack in the output.
        faulthandler.enable(log)
        faulthandler.dump_traceback_later(0.9 * row.seconds, file=log)
        try:
            outcome = "ok", row.check(folder)
        except SkippedError as reason:
            outcome = "skipped", str(reason)
        except CheckError as fault:
            outcome = "FAILED", str(fault)
        except Exception as error:
            traceback.print_exc()
            first_line = str(error).partition("\n")[0]
            outcome = "FAILED", f"{type(error).__name__}: {first_line}"
        log.flush()
        sender.send(outcome)
