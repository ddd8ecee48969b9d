"""Reading --memory: corpora, and a catalogue with its earlier translation."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.data.corpus import Corpus
from nmt_cli.documents.choice import format_of, read_document
from nmt_cli.documents.document import Unit
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.po.document import PoDocument
from nmt_cli.errors import NmtError, OptionError
from nmt_cli.text.language_codes import closest_code
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import checked_lines
from nmt_cli.translation.memory import Memory

_KEYED = ("json", "android")
_BILINGUAL = ("po", "xliff")


def read_memory(
    given: object, languages: Languages, encoding: str = "utf-8", reporter: Reporter = SILENT
) -> Memory:
    """Takes the names of corpora, of which the first has priority, or a mapping of texts."""
    if isinstance(given, Memory):
        return given
    if isinstance(given, Mapping):
        return Memory(zip(checked_lines(given), checked_lines(given.values()), strict=True))
    memory = Memory()
    for name in reversed(_names(given)):
        corpus = Corpus.find(name, languages, encoding)
        format = "text" if len(corpus.files) == 1 else format_of(corpus.files[-1])
        if format in _KEYED:
            _add_by_key(memory, corpus, format, reporter)
        elif format in _BILINGUAL:  # The translated file holds its source too.
            _add_corpus(memory, Corpus.find(str(corpus.files[-1]), languages, encoding), reporter)
        elif format == "text":
            _add_corpus(memory, corpus, reporter)
        else:
            raise NmtError(
                f"{name}: only JSON, ARB and Android files have keys to match two files by.\n"
                "Align the two, and save the pairs as TMX or TSV."
            )
    return memory


def memory_files(given: object, languages: Languages) -> list[Path]:
    if isinstance(given, Memory | Mapping):
        return []
    return [path for name in _names(given) for path in Corpus.find(name, languages).files]


def _names(given: object) -> list[str]:
    if isinstance(given, str | os.PathLike):
        return [str(given)]
    if isinstance(given, Sequence) and all(isinstance(name, str | os.PathLike) for name in given):
        return list(map(str, given))
    raise OptionError("memory takes the names of corpora, or a dict of texts.")


def _add_corpus(memory: Memory, corpus: Corpus, reporter: Reporter) -> None:
    count = 0
    for _, source, target in corpus.pairs(reporter):
        memory.add(source, target)
        count += 1
    if not count:
        reporter.warn(f"{corpus.name} holds no approved translation.")
    if len(corpus.files) == 1 and corpus.files[0].suffix.lower() == ".po":
        file = InputFile.read(corpus.files[0], corpus.encoding)
        _, language = PoDocument.named_languages(file)
        if not language or closest_code(language, [corpus.languages.target]):
            for entry, translation in PoDocument(file, corpus.languages).approved_entries().items():
                memory.add_entry(entry, translation)


def _add_by_key(memory: Memory, corpus: Corpus, format: str, reporter: Reporter) -> None:
    """Each string also serves under another key, and in files of other formats."""
    source_file, target_file = (InputFile.read(path, corpus.encoding) for path in corpus.files)
    _, language = corpus.languages
    sources = read_document(source_file, format, corpus.languages).units
    translated = read_document(target_file, format, Languages(language, language))
    named, _ = translated.named_languages(target_file)
    if named and not closest_code(named, [language]):
        raise NmtError(f"{target_file.name} is in {named}, so it is no memory for {language}.")
    by_key = {unit.entry.key: unit.entry.content for unit in translated.units if unit.entry}
    by_place = {unit.place: unit for unit in translated.units}
    matched = set()
    for unit in sources:
        if unit.entry and unit.entry.key in by_key:
            memory.add_entry(unit.entry, by_key[unit.entry.key])
            matched.add(unit.entry.key)
        target = by_place.get(unit.place)
        if target and _is_only_text(unit) and _is_only_text(target):
            memory.add(unit.segment.text, target.segment.text)
    if matched:
        reporter.note(f"{corpus.name}: {len(matched):,} strings are matched by key.")
    else:
        reporter.warn(f"{source_file.name} and {target_file.name} have no key in common.")


def _is_only_text(unit: Unit) -> bool:
    return all(span.is_guessed for span in unit.segment.spans)
