"""Documents: their BLEU, their cost beside their bare sentences, and how that grows with size.

Times are CPU seconds on one thread. A pair SOURCE,REFERENCE also gets BLEU.
"""

import argparse
import io
import json
import statistics
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import torch

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.documents.choice import format_of, read_document
from nmt_cli.documents.document import Target, Unit
from nmt_cli.documents.input_file import InputFile
from nmt_cli.scoring.metrics import bleu_metric
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Kind, Segment
from nmt_cli.translation.translator import Translator, towards

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
CONTENT_TYPES = (
    '<Types><Override PartName="/word/document.xml" ContentType="application/'
    'vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>'
)
XLIFF = '<xliff version="1.2"><file source-language="en"><body>{}</body></file></xliff>'
CUE = "{number}\n{hours:02}:{minutes:02}:00.000 --> {hours:02}:{minutes:02}:05.000\n{text}\n\n"
# For each format: the whole file, and one segment in it.
GENERATED = {
    "paragraphs": ("{}", "{text}\n{text}\n\n"),
    "html": ("<html><body>{}</body></html>", "<p>{text} <b>Yes</b> it is.</p>\n"),
    "markdown": ("{}", "{text} **Yes** it is.\n\n"),
    "po": ("{}", '#, c-format\nmsgid "{text} %d"\nmsgstr ""\n\n'),
    "xliff": (XLIFF, '<trans-unit id="{number}"><source>{text} <x/></source></trans-unit>\n'),
    "json": ('{{{} "last": 0}}', '"key{number}": "{text} {{name}}",\n'),
    "android": ("<resources>{}</resources>", '<string name="s{number}">{text} %s</string>\n'),
    "srt": ("{}", CUE.replace(".000", ",000")),
    "vtt": ("WEBVTT\n\n{}", CUE),
    "docx": (
        f"<w:document {WORD}><w:body>{{}}</w:body></w:document>",
        "<w:p><w:r><w:t>{text}</w:t></w:r></w:p>",
    ),
    "table": ("id,en\n{}", '{number},"{text}"\n'),
}


def cpu_seconds(contenders: list[Callable[[], object]], rounds: int) -> list[float]:
    """Returns each one's median. They take turns, so that a noisy minute hits all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for own, run in zip(times, contenders, strict=True):
            began = time.process_time()
            run()
            own.append(time.process_time() - began)
    return [statistics.median(own) for own in times]


def units_of(path: Path, languages: Languages) -> list[Unit]:
    return read_document(InputFile.read(path), format_of(path), languages).units


def bare(segment: Segment) -> str:
    """The text as plain lines would hold it: no markup, but placeholders such as %s."""
    text = ""
    for part in segment.parts():
        if isinstance(part, str):
            text += part
        elif part.kind == Kind.BREAK:
            text += "\n"
        elif part.kind != Kind.TAG:
            text += part.text if part.is_guessed else "{x}"
    return text


def bleu(output: Path, reference: Path, language: str) -> str:
    """Strings are matched by key. Cues are cut otherwise in each language, so they are joined."""
    ours, theirs = (
        {unit.place: bare(unit.segment) for unit in units_of(path, Languages(language, language))}
        for path in (output, reference)
    )
    if format_of(output) in ("json", "android"):
        pairs = [(ours[place], theirs[place]) for place in ours if place in theirs]
    else:
        pairs = [(" ".join(ours.values()), " ".join(theirs.values()))]
    outputs, references = (
        [" ".join(text.split()) for text in side] for side in zip(*pairs, strict=True)
    )
    score = bleu_metric([references], language).corpus_score(outputs, None).score
    return f"BLEU {score:.1f} on {len(pairs):,} pairs"


def measure_file(translator: Translator, name: str, folder: Path, rounds: int) -> None:
    source, *references = map(Path, name.split(","))
    output = folder / source.name
    languages = translator.translate_file(source, output).languages
    plain = towards(translator, languages)
    # The document translates a repeated segment once, so the bare sentences do that too.
    lines = list(dict.fromkeys(bare(unit.segment) for unit in units_of(source, languages)))
    whole, sentences = cpu_seconds(
        [lambda: translator.translate_file(source, output), lambda: plain.translate(lines)], rounds
    )
    scores = [bleu(output, reference, languages.target) for reference in references]
    cost = f"{whole:.2f} s, bare {sentences:.2f} s ({whole / sentences - 1:+.0%})"
    print(source.name, f"{len(lines):,} segments", cost, *scores, sep="; ", flush=True)


def generated(format: str, sentences: list[str]) -> InputFile:
    whole, one = GENERATED[format]
    text = whole.format(
        "".join(
            one.format(number=n, text=sentence, hours=n // 60, minutes=n % 60)
            for n, sentence in enumerate(sentences, start=1)
        )
    )
    if format != "docx":
        return InputFile(format, text.encode())
    with zipfile.ZipFile(content := io.BytesIO(), "w") as package:
        package.writestr("[Content_Types].xml", CONTENT_TYPES)
        package.writestr("word/document.xml", text)
    return InputFile(format, content.getvalue())


def read_and_write(file: InputFile, format: str) -> None:
    document = read_document(file, format, Languages("en", "de"))
    document.write({unit: Target(Segment.of(unit.segment.parts())) for unit in document.units})


def measure_growth(translator: Translator, folder: Path, rounds: int) -> None:
    """A model's time would hide a format's own growth, so the formats are timed without one."""
    sentences = [source for source, _ in generate_pairs(20_000)]
    for format in GENERATED:
        files = [generated(format, sentences[:count]) for count in (2000, 20_000)]
        small, large = cpu_seconds(
            [lambda file=file, format=format: read_and_write(file, format) for file in files],
            rounds,
        )
        print(
            f"{format}: 2,000 segments {small:.3f} s, 20,000 {large:.2f} s ({large / small:.1f}x)"
        )
    paths = [folder / f"{count}.json" for count in (100, 1000)]
    for path in paths:
        path.write_text(json.dumps(list(dict.fromkeys(sentences))[: int(path.stem)]))
    small, large = cpu_seconds(
        [lambda path=path: translator.translate_file(path, folder / "out") for path in paths],
        rounds,
    )
    print(f"with the model: 100 segments {small:.2f} s, 1,000 {large:.2f} s ({large / small:.1f}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("documents", nargs="*", metavar="SOURCE[,REFERENCE]")
    parser.add_argument("-l", "--languages")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    translator = Translator.load(given.model, languages=given.languages, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        for name in given.documents:
            measure_file(translator, name, Path(folder), given.rounds)
        measure_growth(translator, Path(folder), given.rounds)


if __name__ == "__main__":
    main()
