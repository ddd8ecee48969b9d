"""Gettext catalogues: their charset, their language and their plural forms."""

import gettext
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nmt_cli.documents.opening import open_bytes
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import check_encoding, one_line, read_lines

Catalogue = Any  # polib has no types of its own
PoEntry = Any

_HEADER_BYTES = 100_000  # The header comes first, but a long list of authors may precede it.
_CHARSET = re.compile(
    rb'^(?:msgstr )?"[^\n]{0,200}?Content-Type:[^\n]{0,40}?charset=([\w.:-]+)', re.M
)
# A template leaves the word EXPRESSION for the translator to replace.
_RULE = re.compile(r"\bplural\s*=(?!\s*EXPRESSION)([^;]+)")
_BYTE_ESCAPES = re.compile(r"(?:\\(?:[0-7]{1,3}|x[0-9A-Fa-f]{1,2}|a))+")
_CREDIT_IDS = ("translator-credits", "translator_credits")
_CREDIT_CONTEXTS = ("NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")


def open_catalogue(path: Path, encoding: str = "utf-8") -> Catalogue:
    """Parses the file in the charset of its header, unless `encoding` is other than the default."""
    if encoding == "utf-8":
        with open_bytes(path) as file:
            encoding = declared_charset(file.read(_HEADER_BYTES), str(path))
    return parse_catalogue(read_lines(path, encoding), str(path), encoding)


def parse_catalogue(lines: Iterable[str], name: str, encoding: str) -> Catalogue:
    """An escape such as \\344 is a byte in the file's `encoding`."""
    import polib

    # polib would break lines at U+2028, and take a text of one line for a file's name.
    text = "".join(one_line(line) + "\n" for line in lines)
    try:
        # polib leaves numeric escapes as they are. Written as one, a backslash stays apart too.
        catalogue = polib.pofile(text.replace(r"\\", r"\134"), encoding="utf-8")
    except (OSError, ValueError) as error:
        line = re.search(r"line (\d+)", str(error))
        place = f"{name}, line {int(line[1]):,}" if line else name
        raise NmtError(f"{place}: this is not PO syntax. msgfmt --check says more.") from None
    for entry in catalogue:
        try:
            _decode_escapes(entry, encoding)
        except ValueError:
            place = f"{name}, line {entry.linenum or 1:,}"
            raise NmtError(f"{place}: an escape is not {encoding}. Write its character.") from None
    return catalogue


def _decode_escapes(entry: PoEntry, encoding: str) -> None:
    def characters(run: re.Match[str]) -> str:
        content = bytes(map(_byte_of, run[0].split("\\")[1:]))
        return content.decode("ascii" if content.isascii() else encoding)

    def decoded(text: str) -> str:
        return _BYTE_ESCAPES.sub(characters, text)

    entry.msgid, entry.msgid_plural = decoded(entry.msgid), decoded(entry.msgid_plural)
    entry.msgstr = decoded(entry.msgstr)
    entry.msgstr_plural = {form: decoded(text) for form, text in entry.msgstr_plural.items()}


def _byte_of(escape: str) -> int:
    if escape == "a":
        return ord("\a")
    return int(escape[1:], 16) if escape.startswith("x") else int(escape, 8)


def declared_charset(content: bytes, name: str) -> str:
    declared = _CHARSET.search(content[:_HEADER_BYTES])
    # A template says CHARSET, and ASCII is a part of UTF-8.
    if not declared or declared[1].upper() in (b"CHARSET", b"ASCII", b"US-ASCII"):
        return "utf-8"
    charset = declared[1].decode()
    try:
        return check_encoding(charset)
    except NmtError:
        raise NmtError(f"{name} names the unknown charset {charset}. Correct its header.") from None


def catalogue_language(catalogue: Catalogue) -> str:
    """The language of the translations, or an empty string if the header names none."""
    return catalogue.metadata.get("Language", "").partition("@")[0]


def plural_form(catalogue: Catalogue, count: int, language: str, path: Path) -> int:
    """Which form is for `count` things: by Plural-Forms, or else by the rule of the language."""
    from babel import localedata
    from babel.messages.plurals import get_plural

    declared = catalogue.metadata.get("Plural-Forms", "")
    if not _RULE.search(declared):
        declared = get_plural(language if localedata.exists(language) else "en").plural_forms
    return plural_forms_of([count], declared, str(path))[0]


def plural_forms_of(counts: Iterable[int], declared: str, name: str) -> list[int]:
    """Returns the number of the form for each count, by the rule in a Plural-Forms header."""
    rule = _RULE.search(declared)
    try:
        # This accepts only the arithmetic of gettext's rules, so the file cannot run code.
        return list(map(gettext.c2py(rule[1].strip() if rule else ""), counts))
    except (ValueError, ArithmeticError, SyntaxError):
        raise NmtError(f"{name}: Plural-Forms is not valid. msgfmt --check says more.") from None


def is_credit(entry: PoEntry) -> bool:
    """Whether the entry is where translators put their own names."""
    return entry.msgid in _CREDIT_IDS or entry.msgctxt in _CREDIT_CONTEXTS
