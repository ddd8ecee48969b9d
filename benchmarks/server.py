"""nmt serve under clients that send a sentence at a time, beside the same text as one list.

The clients run on the same machine, and take some of its time.
"""

import argparse
import asyncio
import json
import re
import subprocess
from pathlib import Path

import torch

from benchmarks.common import NMT, interleaved, processor
from nmt_cli.devices import keep_freed_memory
from nmt_cli.text.lines import read_lines
from nmt_cli.translation.translator import Translator


async def ask(port: int, requests: list[bytes], clients: int) -> None:
    waiting = iter(requests)

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in waiting:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))


def request_for(line: str, source: str, target: str) -> bytes:
    body = json.dumps({"q": line, "source": source, "target": target}).encode()
    head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth sentence")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(given.threads)
    lines, translator = list(read_lines(given.source))[:: given.every], Translator.load(given.model)
    requests, few = [request_for(line, *translator.languages) for line in lines], len(lines) // 10
    command = [*NMT, "serve", given.model, "--port=0", f"--threads={given.threads}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stderr.readline().rsplit(":", 1)[1])
            contenders = {
                "file": lambda: translator.translate(lines),
                "32 clients": lambda: asyncio.run(ask(port, requests, 32)),
                "alone": lambda: [translator.translate([line]) for line in lines[:few]],
                "one client": lambda: asyncio.run(ask(port, requests[:few], 1)),
            }
            file, many, alone, one = interleaved(contenders, given.rounds).values()
        finally:
            server.terminate()
    print(f"{processor()}, {given.threads} threads, {len(lines):,} sentences")
    print(f"as a file {len(lines) / file:,.1f} sentences/s; 32 clients get {file / many:.0%} of it")
    print(f"one client {1000 * one / few:.1f} ms a sentence; in process {1000 * alone / few:.1f}")


if __name__ == "__main__":
    main()
