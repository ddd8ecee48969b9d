import json
import os
import subprocess
from pathlib import Path

from tests import support
from tests.support import STORED

MODEL = STORED / "model"


def test_translate_keeps_lines_and_reports_trouble_by_number(nmt):
    Path("in").write_bytes(b"\xef\xbb\xbfThe dog\rsees a ball.\r\n\r\n" + b"a dog " * 300)
    result = nmt("translate", MODEL, "-i", "in", "--json", "--max-length", 40)
    first, blank, _ = map(json.loads, result.out.splitlines())
    assert "Hund" in first["text"]
    assert first["score"] < 0
    assert blank["text"] == ""
    assert "in, line 3: too long" in result.err


def test_as_a_co_process_it_answers_each_line_and_leaves_quietly():
    environment = dict(os.environ, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    process = support.start(["translate", MODEL], env=environment, **pipes)
    for line, word in (("The king sees a ball.", "König"), ("A cat finds the book.", "Katze")):
        print(line, file=process.stdin, flush=True)
        assert word in process.stdout.readline()
    process.stdout.close()  # as `| head` does
    print("One more.", file=process.stdin, flush=True)
    assert process.wait(60) == 0
    assert process.stderr.read() == ""
