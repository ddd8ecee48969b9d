import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.lines import write_lines
from tests.support import ROOT, start


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_tutorial_s_commands_lead_to_a_served_model(nmt):
    Path("corpus").mkdir()
    english, german = zip(*generate_pairs(100), strict=True)
    write_lines(Path("corpus/train.en"), english)
    write_lines(Path("corpus/train.de"), german)
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    # Only the training's length and the port differ from what a reader types.
    page = page.replace("--minutes 10", "--minutes 0.01").replace("--port 5000", "--port 0")
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    *before_serving, serve, request = commands

    for command in before_serving:
        if command.startswith("nmt "):
            printed = nmt(*shlex.split(command)[1:]).out
        else:
            subprocess.run(command, shell=True, check=True)
    assert Path("en-de/report.html").is_file()
    assert "Vierbeiner" in printed

    server = start(shlex.split(serve)[1:])
    address = re.search(r"http://\S+", server.stderr.readline())[0]
    answer = subprocess.check_output(request.replace("http://127.0.0.1:5000", address), shell=True)
    first_line = Path("new.de").read_text(encoding="utf-8").splitlines()[0]
    assert json.loads(answer)["translatedText"] == first_line
