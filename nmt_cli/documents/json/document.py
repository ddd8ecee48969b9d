"""JSON and Flutter's ARB. Only the values change, and the keys of plural forms."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nmt_cli.documents.document import (
    GROUP_KEY_TOO_LONG,
    MAX_GROUP_KEY,
    Document,
    Entry,
    Target,
    Unit,
)
from nmt_cli.documents.input_file import MAX_NESTING, InputFile
from nmt_cli.documents.messages.message import Message, Syntax
from nmt_cli.documents.messages.plurals import CATEGORIES, Form, plural_forms
from nmt_cli.documents.splicing import Edit, splice
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Segment

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]|[^\s"{}\[\],:]+', re.DOTALL)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# i18next writes "files_one", and others write "files": {"one": ...}.
_PLURAL_KEY = re.compile(rf"(|.*_)({'|'.join(CATEGORIES)})", re.DOTALL)
# Browser extensions and FormatJS keep a message in an object, with notes for its translator.
_MESSAGE_KEYS = {"message", "defaultMessage"}
_NOTE_KEYS = {"description", "placeholders", "id"}
_LOCALE = "@@locale"


@dataclass
class _Value:
    key: str  # In an array, it is the index.
    key_start: int
    start: int
    end: int
    index: int = 0  # It counts the members before this one.
    text: str | None = None  # It is set for a string.
    members: list["_Value"] = field(default_factory=list)


class _Slot(NamedTuple):
    """A stretch of the file, which a message replaces. A new member has text around it."""

    start: int
    end: int
    message: Message
    before: str = ""
    after: str = ""


class JsonDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._text = file.text()
        root = _parse(file)
        locale = _locale(root)
        self._syntax = Syntax(is_icu=bool(locale) or ".arb" in file.name.lower(), may_be_icu=True)
        self._slots: list[_Slot] = []
        self._edits: list[Edit] = []
        if locale:
            tag = languages.target.replace("-", "_")
            self._edits.append(Edit(locale.start, locale.end, json.dumps(tag)))
        self._has_notes = all(map(_is_message_with_notes, root.members)) and any(
            member.key in _NOTE_KEYS for message in root.members for member in message.members
        )
        self._read(root, ())
        self.units = [unit for slot in self._slots for unit in slot.message.units]

    @staticmethod
    def named_languages(file: InputFile) -> tuple[str, str]:
        locale = _locale(_parse(file)) if _LOCALE in file.text() else None
        if locale and locale.text:
            return locale.text, ""
        return "", ""

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        edits = list(self._edits)
        for start, end, message, before, after in self._slots:
            text = message.text(targets)
            if before or text != json.loads(self._text[start:end], strict=False):
                edits.append(Edit(start, end, before + _quoted(text) + after))
        return self.file.encode(splice(self._text, edits))

    def _read(self, value: _Value, path: tuple[str, ...]) -> None:
        if value.text:
            self._slots.append(_Slot(value.start, value.end, self._message(value.text, path)))
        if value.members and sum(map(len, path)) > MAX_GROUP_KEY:
            raise self.file.error(self._text.count("\n", 0, value.start) + 1, GROUP_KEY_TOO_LONG)
        in_plurals, surplus = set(), set()
        for prefix, forms in _plural_groups(value.members):
            needed = self._read_plural(path, prefix, forms)
            in_plurals |= {form.index for form in forms.values()}
            surplus |= {form.index for category, form in forms.items() if category not in needed}
        self._edits += _removals(value.members, surplus)
        for member in value.members:
            is_metadata = member.key.startswith("@") or member.key == "$schema"
            is_note = self._has_notes and len(path) == 1 and member.key in _NOTE_KEYS
            if not (is_metadata or is_note or member.index in in_plurals):
                self._read(member, (*path, member.key))

    def _read_plural(
        self, path: tuple[str, ...], prefix: str, given: dict[str, _Value]
    ) -> set[str]:
        """Returns the target's categories. New ones go before "other", which every language has."""
        texts = {category: value.text or "" for category, value in given.items()}
        forms = plural_forms(texts, self.languages, is_ordinal=prefix.endswith("_ordinal_"))
        other = given["other"]
        for form in forms:
            category = form.category
            message = self._message(texts[form.source_category], (*path, prefix + category), form)
            if category in given:
                self._slots.append(_Slot(given[category].start, given[category].end, message))
            else:
                before = f"{_quoted(prefix + category)}: "
                after = "," + self._space_before(other.key_start)
                self._slots.append(_Slot(other.key_start, other.key_start, message, before, after))
        return {form.category for form in forms}

    def _message(self, text: str, path: tuple[str, ...], form: Form | None = None) -> Message:
        place = f"key {'.'.join(path)}" if path else "line 1"
        entry = Entry(json.dumps(path), text)
        return Message(Segment(text), place, self.languages, self._syntax, entry, form)

    def _space_before(self, end: int) -> str:
        start = end
        while self._text[start - 1].isspace():
            start -= 1
        return self._text[start:end]


def _parse(file: InputFile) -> _Value:
    """`json` judges the syntax but gives no positions, which a walk over the tokens then finds."""
    text = file.text()
    depth = 0
    for token in _TOKEN.finditer(text):
        if token[0] in "{[":
            depth += 1
        elif token[0] in "}]":
            depth -= 1
        if depth > MAX_NESTING:
            raise file.too_deep(text.count("\n", 0, token.start()) + 1)
    try:
        json.loads(text, strict=False, parse_int=str)
    except json.JSONDecodeError as error:
        fault = f"this is not JSON ({error.msg.removesuffix(' at')})."
        advice = "Correct it, or give --format text to translate it line for line."
        raise file.error(error.lineno, f"{fault}\n{advice}") from None
    tokens = _TOKEN.finditer(text)
    first = next(tokens)
    return _value(file, "", first.start(), first, tokens)


def _value(
    file: InputFile, key: str, key_start: int, first: re.Match[str], rest: Iterator[re.Match[str]]
) -> _Value:
    value = _Value(key, key_start, *first.span())
    if first[0].startswith('"'):
        value.text = _string(file, first)
    elif first[0] in "{[":
        while (token := next(rest))[0] not in "}]":
            if first[0] == "{":
                member = _value(file, _string(file, token), token.start(), next(rest), rest)
            else:
                member = _value(file, str(len(value.members)), token.start(), token, rest)
            member.index = len(value.members)
            value.members.append(member)
        value.end = token.end()
    return value


def _string(file: InputFile, token: re.Match[str]) -> str:
    text = json.loads(token[0], strict=False) if "\\" in token[0] else token[0][1:-1]
    if _SURROGATE.search(text):
        line = token.string.count("\n", 0, token.start()) + 1
        raise file.error(line, "a string holds half of a surrogate pair. Remove it.")
    return text


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _locale(root: _Value) -> _Value | None:
    return next((member for member in root.members if member.key == _LOCALE), None)


def _is_message_with_notes(value: _Value) -> bool:
    keys = {member.key for member in value.members}
    return bool(keys & _MESSAGE_KEYS) and keys <= _MESSAGE_KEYS | _NOTE_KEYS


def _plural_groups(members: list[_Value]) -> Iterator[tuple[str, dict[str, _Value]]]:
    """Yields each prefix with its forms. "gender_other" alone is no plural."""
    groups: dict[str, dict[str, _Value]] = {}
    for member in members:
        if member.text and (key := _PLURAL_KEY.fullmatch(member.key)):
            groups.setdefault(key[1], {})[key[2]] = member
    for prefix, forms in groups.items():
        if "other" in forms and "one" in forms:
            yield prefix, forms


def _removals(members: list[_Value], surplus: set[int]) -> Iterator[Edit]:
    """A member goes with the comma after it or, where none that stays follows, the one before."""
    staying = (member.index for member in members if member.index not in surplus)
    last_staying = max(staying, default=0)
    for index in surplus:
        if index < last_staying:
            yield Edit(members[index].key_start, members[index + 1].key_start, "")
        else:
            yield Edit(members[index - 1].end, members[index].end, "")
