import os
import subprocess
from pathlib import Path

import pytest

from nmt_cli.api.data import data_request, monolingual_texts
from nmt_cli.synthetic.plan import make_plan
from nmt_cli.text.languages import parse_directions
from nmt_cli.vocabulary.directions import Direction, Directions
from tests.support import ROOT, STORED

pytestmark = pytest.mark.usefixtures("texts")


@pytest.mark.parametrize(
    ("languages", "train", "mono", "teacher", "expected"),
    [
        ("en-de", "real", "de", "", "back-translated.en-de by reverse"),
        ("en-de", "real", "deu", "de-en", "back-translated.en-de by teacher"),
        ("en-de", "real", "", "en-fr,en-de,de-en", "distilled.en-de by teacher"),
        ("en-de", None, "de", "en-de,de-en", "back-translated.en-de by teacher"),
        (
            "en-de",
            "real",
            "de",
            "en-de",
            "distilled.en-de by teacher, back-translated.en-de by reverse",
        ),
        ("en-de,de-en", "real", "en", "", "back-translated.de-en by reverse"),
        (
            "en-de,de-en",
            None,
            "en",
            "en-de",
            "distilled.en-de by teacher, back-translated.de-en by teacher",
        ),
    ],
)
def test_who_translates_what(trained, languages, train, mono, teacher, expected):
    if teacher:
        directions = Directions.of(map(Direction, parse_directions(teacher)))
        Path("teacher").mkdir()
        trained.with_record(directions=directions).save(Path("teacher"))
    data = data_request(languages, train, None, None, None, None, (), "utf-8")
    texts = monolingual_texts({mono: f"more.{mono[:2]}"} if mono else {}, data, "utf-8")
    jobs = make_plan(data, texts, Path("teacher") if teacher else None).jobs
    assert ", ".join(f"{job.name} by {job.teacher or 'reverse'}" for job in jobs) == expected


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("-l en-de", 2, "Give --train"),
        ("-l en-de --mono de=more.de", 2, "Give --train"),
        ("-l en-de --train real --mono more.de", 2, "LANGUAGE=FILE"),
        ("-l en-de --train real --mono fr=more.de", 2, "the languages are en, de"),
        ("-l en-de --train real --mono de=none.de", 1, "There is no file none.de"),
        ("-l en-de --train real --mono en=more.en", 2, "needs a --teacher"),
        ("-l en-de --train real --mono de=more.de --keep overlap", 2, "Give --valid"),
        ("-l en-de --train real --mono de=more.de --set train.corpus_weights=1", 1, "2 weights"),
        ("-l de-en --train real --teacher TEACHER", 1, "of no use for de-en"),
        ("-l en-de --mono de=more.de --teacher TEACHER", 1, "more.de needs one for de-en"),
        ("-l en-de,en-fr --mono en=more.en --teacher TEACHER", 1, "no pairs for en-fr"),
        ("-l en-de --mono en=more.en --valid more --teacher TEACHER", 1, "80 held out"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_made(nmt, arguments, status, message):
    words = [STORED / "model" if word == "TEACHER" else word for word in arguments.split()]
    assert message in nmt("run", *words, "-o", "out", status=status).err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "back-translate.sh en de real more.de out --minutes 2",
            "run -l en-de --train real --mono de=more.de -o out --minutes 2",
        ),
        (
            "distill.sh big en-pt-BR more.en out",
            "run --teacher big -l en-pt-BR --mono en=more.en --recipe student -o out",
        ),
        (
            "distill.sh big pt-BR-en more.pt out",
            "run --teacher big -l pt-BR-en --mono pt-BR=more.pt --recipe student -o out",
        ),
    ],
)
def test_the_scripts_pass_their_arguments_on(tmp_path, command, expected):
    Path("nmt").write_text('#!/bin/sh\necho "$@"\n')
    Path("nmt").chmod(0o755)
    script, *arguments = command.split()
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    output = subprocess.check_output([ROOT / "scripts" / script, *arguments], env=environment)
    assert output.decode().strip() == expected
