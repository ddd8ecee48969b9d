"""The installed command: time to the first line, and memory over a long pipe (Linux)."""

import argparse
import subprocess
import sys
import threading
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import NMT, base_model, interleaved
from nmt_cli.data.grammar import generate_pairs

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def first_line(command: list[str]) -> None:
    with subprocess.Popen(command, **PIPES) as process:
        print("A dog runs through the park.", file=process.stdin, flush=True)
        assert process.stdout.readline()
        process.kill()


def start_up(model: Path) -> None:
    commands = {
        "import torch": [sys.executable, "-uc", "import torch; print(); input(); input()"],
        "first line": [*NMT, "translate", str(model), "--max-length", "28"],
    }
    seconds = interleaved({name: lambda c=c: first_line(c) for name, c in commands.items()}, 5)
    print(", ".join(f"{name} {value:.2f} s" for name, value in seconds.items()))


def long_pipe(model: Path, count: int, options: list[str]) -> None:
    lines = [f"{english}\n" for english, _ in generate_pairs(50_000)]
    with subprocess.Popen([*NMT, "translate", str(model), *options], **PIPES) as process:

        def feed() -> None:  # the pipe stays open, so that the process is still there to measure
            process.stdin.writelines(islice(cycle(lines), count))
            process.stdin.flush()

        threading.Thread(target=feed).start()
        for number, _ in enumerate(islice(process.stdout, count), start=1):
            if number in (count // 50, count // 10, count // 2, count):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) // 1024
                print(f"after {number:,} lines: peak memory {peak} MB", flush=True)
        process.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", type=Path, help="for the pipe; without it, only start-up is timed"
    )
    parser.add_argument("--lines", type=int, default=1_000_000)
    arguments, options = parser.parse_known_args()
    base_model(base := Path("runs/bench/base"), None)
    start_up(base)
    if arguments.model:
        long_pipe(arguments.model, arguments.lines, options)
