"""nmt serve under clients that send a sentence at a time, beside the same text as one list.

Then a sentence is sent again and again while a request of 900 KB runs, whose client at last leaves.
The server gets a core for each thread, and the clients get the others, if any. It needs Linux.
"""

import argparse
import asyncio
import gc
import json
import os
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import torch

from benchmarks.common import NMT, interleaved, processor
from nmt_cli.devices import keep_freed_memory
from nmt_cli.text.lines import read_lines
from nmt_cli.translation.translator import Translator

LARGE_CHARACTERS = 900_000
PROBES, SECONDS_BETWEEN_PROBES = 20, 0.1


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


def request_for(text: str, source: str, target: str, format: str = "text") -> bytes:
    body = json.dumps({"q": text, "source": source, "target": target, "format": format}).encode()
    head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def large_texts(lines: list[str]) -> dict[str, tuple[str, str]]:
    """Returns texts and their formats. Paragraphs differ, since equal ones are translated once."""
    numbered = (f"<p>{line} <i>{number}</i></p>" for number, line in enumerate(cycle(lines)))
    count = LARGE_CHARACTERS * len(lines) // sum(map(len, lines))
    html = "".join(islice(numbered, count))[:LARGE_CHARACTERS].rpartition("<p>")[0]
    return {
        "lines": ("\n".join(islice(cycle(lines), count))[:LARGE_CHARACTERS], "text"),
        "one line": (" ".join(islice(cycle(lines), count))[:LARGE_CHARACTERS], "text"),
        "HTML": (html, "html"),
    }


def overtake(port: int, pid: int, large: bytes, short: list[bytes]) -> str:
    waits = []
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(large)
        for request in islice(cycle(short), PROBES):
            time.sleep(SECONDS_BETWEEN_PROBES)
            began = time.perf_counter()
            asyncio.run(ask(port, [request], 1))
            waits.append(time.perf_counter() - began)
        connection.setblocking(False)
        try:
            return f"it was answered before the last sentence: {connection.recv(40)!r}"
        except BlockingIOError:
            before = processor_seconds(pid)
    time.sleep(2)
    wasted = processor_seconds(pid) - before
    return (
        f"a sentence waits {statistics.median(waits):.2f} s, at worst {max(waits):.2f} s; "
        f"{wasted:.2f} s of work in the 2 s after its client left"
    )


def processor_seconds(pid: int) -> float:
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = map(int, after_name[11:13])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def on(cores: list[int], work: Callable[[], object]) -> Callable[[], None]:
    def run() -> None:
        os.sched_setaffinity(0, cores)
        work()

    return run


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
    gc.freeze()  # as the server does, or only the file would pay for walking over torch's objects
    requests, few = [request_for(line, *translator.languages) for line in lines], len(lines) // 10
    whole = request_for("\n".join(lines), *translator.languages)
    command = [*NMT, "serve", given.model, "--port=0", f"--threads={given.threads}"]
    cores = sorted(os.sched_getaffinity(0))
    servers_cores, clients_cores = cores[: given.threads], cores[given.threads :] or cores
    os.sched_setaffinity(0, servers_cores)  # which the server inherits
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(server.stderr.readline().rsplit(":", 1)[1])
            on_server, on_clients = partial(on, servers_cores), partial(on, clients_cores)
            contenders = {
                "file": on_server(lambda: translator.translate(lines)),
                "32 clients": on_clients(lambda: asyncio.run(ask(port, requests, 32))),
                "one request": on_clients(lambda: asyncio.run(ask(port, [whole], 1))),
                "alone": on_server(lambda: [translator.translate([line]) for line in lines[:few]]),
                "one client": on_clients(lambda: asyncio.run(ask(port, requests[:few], 1))),
            }
            file, many, in_turns, alone, one = interleaved(contenders, given.rounds).values()
            overtaking = {}
            for shape, (text, format) in large_texts(lines).items():
                large = request_for(text, *translator.languages, format)
                overtaking[shape] = overtake(port, server.pid, large, requests)
        finally:
            server.terminate()
    print(f"{processor()}, {given.threads} threads, {len(lines):,} sentences")
    print(f"the server and the file on cores {servers_cores}, the clients on {clients_cores}")
    print(f"as a file {len(lines) / file:,.1f} sentences/s; 32 clients get {file / many:.0%} of it")
    print(f"one client {1000 * one / few:.1f} ms a sentence; in process {1000 * alone / few:.1f}")
    print(f"all sentences in one request get {file / in_turns:.0%} of the file's speed")
    for shape, result in overtaking.items():
        print(f"during 900 KB as {shape}: {result}")


if __name__ == "__main__":
    main()
