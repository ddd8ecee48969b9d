"""Which of several directions a corpus serves: those whose two languages it has."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nmt_cli.data.corpus import Corpus, is_prefix, with_columns
from nmt_cli.data.formats.choice import reader_for
from nmt_cli.data.formats.reading import Columns, Reading
from nmt_cli.documents.opening import format_suffix
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages, listed, standard_code
from nmt_cli.text.lines import is_blank

Serving = dict[Languages, Corpus]  # One corpus, as each direction that it serves reads it.


def match_corpora(
    directions: Sequence[Languages],
    train: Sequence[str],
    valid: Sequence[str],
    test: Sequence[str],
    encoding: str,
    columns: Columns | None,
) -> tuple[tuple[Serving, ...], Serving, Serving]:
    """Returns each corpus of `train`, the validation sets and the test sets.

    Of several validation or test sets with its languages, a direction takes the last.
    """
    servings = {
        name: _match(name, directions, encoding, bool(columns)) for name in (*train, *valid, *test)
    }
    corpora = [corpus for serving in servings.values() for corpus in serving.values()]
    given_columns = dict(zip(corpora, with_columns(corpora, columns), strict=True))

    def served_by(*names: str) -> Serving:
        items = (item for name in names for item in servings[name].items())
        return {languages: given_columns[corpus] for languages, corpus in items}

    unserved = [each for each in directions if each not in served_by(*train)]
    if train and unserved:  # Without any corpus, a teacher makes all the pairs.
        raise NmtError(
            f"No corpus has the languages of {listed(unserved)}.\n"
            "Add one with --train, or take that out of -l."
        )
    return tuple(map(served_by, train)), served_by(*valid), served_by(*test)


def _match(name: str, directions: Sequence[Languages], encoding: str, has_columns: bool) -> Serving:
    """`has_columns` says that `--columns` is given, which then decides the order in a table."""
    if len(directions) == 1:
        return {directions[0]: Corpus.find(name, directions[0], encoding)}
    serving: Serving = {}
    for corpus in _corpora_in(name, language_pairs(directions), encoding, has_columns):
        serving[corpus.languages] = corpus
        serving[corpus.languages.reversed()] = replace(corpus, is_reversed=True)
    return {languages: serving[languages] for languages in directions if languages in serving}


def language_pairs(directions: Sequence[Languages]) -> list[Languages]:
    """Leaves out each direction that is the reverse of an earlier one."""
    pairs: list[Languages] = []
    for languages in directions:
        if languages.reversed() not in pairs:
            pairs.append(languages)
    return pairs


def _corpora_in(
    name: str, pairs: list[Languages], encoding: str, has_columns: bool
) -> list[Corpus]:
    """Returns one for each pair of languages that `name` has, in the order in which it has them."""
    if found := [pair for pair in pairs if is_prefix(name, pair)]:
        return [_find(name, pair, encoding) for pair in found]
    corpus = _find(name, pairs[0], encoding)
    is_by_columns = has_columns and corpus.is_table()
    found = [] if is_by_columns else _named_inside(corpus, pairs)
    if not found:
        orders = [order for pair in pairs for order in (pair, pair.reversed())]
        orders.sort(key=lambda order: -len(str(order)))  # A name with en-pt-BR also has en-pt.
        found = [order for order in orders if _is_named_after(corpus.files, order)][:1]
        if is_by_columns:
            found = [pair for pair in pairs if pair in found or pair.reversed() in found]
    if not found and len(pairs) > 1:
        source, target = pairs[0]
        example = f"corpus.{source},corpus.{target}"
        if len(corpus.files) == 1:
            _first_pair(corpus.files[0], pairs[0], encoding)  # A reader's complaint says more.
            example = f"corpus.{pairs[0]}{format_suffix(corpus.files[0])}"
        raise NmtError(
            f"{name} does not say which of {listed(pairs)} it holds.\n"
            f"Put its two languages in its name, in their order, as in {example}."
        )
    return [replace(corpus, languages=languages) for languages in found or pairs]


def _find(name: str, languages: Languages, encoding: str) -> Corpus:
    corpus = Corpus.find(name, languages, encoding)
    for file in corpus.files:
        if not file.is_file():
            raise NmtError(f"{file} is a pipe, which only one direction can read. Save it first.")
    return corpus


def _named_inside(corpus: Corpus, pairs: list[Languages]) -> list[Languages]:
    """Finds the pairs of languages that a file names in its tags, its keys or its header."""
    path = corpus.files[0]
    if len(corpus.files) > 1:
        return []
    found = [pair for pair in pairs if _names(path, pair, corpus.encoding)]
    if format_suffix(path) == ".po":
        # A catalogue names only the language of its translations. By custom, the other is English.
        return [pair for pair in found if "en" in map(standard_code, pair)] or found[:1]
    return found


def _names(path: Path, languages: Languages, encoding: str) -> bool:
    """A file that names the two languages gives its sides in whichever order they are asked for.

    Any other file gives them in its own order both times, or is refused.
    """
    try:
        first = _first_pair(path, languages, encoding)
        return bool(first) and first[::-1] == _first_pair(path, languages.reversed(), encoding)
    except NmtError:
        return False


def _first_pair(path: Path, languages: Languages, encoding: str) -> tuple[str, ...]:
    """Returns the first whose two sides can be told apart, or nothing."""
    for _, source, target in reader_for(path)(Reading(path, languages, encoding)):
        if source != target and not is_blank(source) and not is_blank(target):
            return source, target
    return ()


def _is_named_after(files: Sequence[Path], languages: Languages) -> bool:
    """Whether the names are like news.en and news.de.gz, or like news.en-de.tsv."""
    source, target = (re.escape(language) for language in languages)
    if len(files) == 1:
        patterns = [rf"(^|[._-]){source}[._-]{target}([._-]|$)"]
    else:
        patterns = [rf"(^|[._]){side}(\.|$)" for side in (source, target)]
    return all(
        re.search(pattern, file.name, re.IGNORECASE)
        for pattern, file in zip(patterns, files, strict=True)
    )
