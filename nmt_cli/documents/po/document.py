"""Translating a gettext catalogue or template: empty entries are filled, and marked fuzzy."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nmt_cli.documents.document import Document, Entry, Target, Unit
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.messages.message import Message, Syntax
from nmt_cli.documents.messages.plurals import (
    COUNTS,
    SHARED_FORM,
    Form,
    example_count,
    singular_serves,
)
from nmt_cli.documents.po.catalogue import PoEntry, catalogue_language, is_credit, plural_forms_of
from nmt_cli.documents.po.text import PoText
from nmt_cli.text.languages import Languages, standard_code
from nmt_cli.text.segment import Segment

_PRINTF_LANGUAGES = "c objc python php perl javascript java-printf awk lua ruby tcl elisp go"
_PRINTF_FLAGS = {f"{language}-format" for language in _PRINTF_LANGUAGES.split()}
_BRACE_FLAGS = {"python-brace-format", "csharp-format", "c++-format", "rust-format"}
_PLURAL_FORMS = re.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=(?!\s*EXPRESSION)[^;]+;?\s*")


class _Filling(NamedTuple):
    entry: PoEntry
    forms: list[str | Message]  # A form that is translated already is its text.


class PoDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._text = PoText(file)
        catalogue = self._text.catalogue
        self._language = catalogue_language(catalogue)
        self._plural_forms = self._choose_plural_forms()
        self._counts = self._counts_by_form()
        self._fillings: list[_Filling] = []
        for entry in catalogue:
            if entry.msgid and not entry.obsolete and not is_credit(entry):
                forms = list(self._read_forms(entry))
                messages = [form for form in forms if isinstance(form, Message)]
                if messages:
                    self._fillings.append(_Filling(entry, forms))
                    self.units += [unit for message in messages for unit in message.units]

    @staticmethod
    def named_languages(file: InputFile) -> tuple[str, str]:
        catalogue = PoText(file).catalogue
        return catalogue.metadata.get("X-Source-Language", ""), catalogue_language(catalogue)

    def approved_entries(self) -> dict[Entry, str]:
        """Returns what is translated and not fuzzy, with each context and plural form apart."""
        return {
            _memory_entry(entry, number, source): translation
            for entry in self._text.catalogue.translated_entries()
            for number, (source, translation) in enumerate(self._sides(entry))
            if translation
        }

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        fields = {
            "Content-Type": "text/plain; charset=UTF-8",
            "Content-Transfer-Encoding": "8bit",
            "Plural-Forms": self._plural_forms,
        }
        if not self._language:
            fields["Language"] = self.languages.target.replace("-", "_")
        edits = self._text.set_header(fields)
        for entry, forms in self._fillings:
            messages = [form for form in forms if isinstance(form, Message)]
            texts = [form if isinstance(form, str) else form.text(targets) for form in forms]
            warnings = dict.fromkeys(text for each in messages for text in each.warnings(targets))
            is_fuzzy = not all(message.is_approved(targets) for message in messages)
            edits += self._text.fill(entry, texts, is_fuzzy, [f"nmt: {each}" for each in warnings])
        return self._text.write(edits)

    def _choose_plural_forms(self) -> str:
        """A template's rule is that of its source language, if it has one at all."""
        from babel import localedata
        from babel.messages.plurals import get_plural

        catalogue = self._text.catalogue
        declared = catalogue.metadata.get("Plural-Forms", "")
        is_template = not self._language and not any(
            any(entry.msgstr_plural.values()) for entry in catalogue
        )
        if _PLURAL_FORMS.fullmatch(declared) and not is_template:
            return declared
        tag = self._language or self.languages.target.replace("-", "_")
        known = next(filter(localedata.exists, (tag, standard_code(tag), "en")))
        return get_plural(known).plural_forms

    def _counts_by_form(self) -> list[list[int]]:
        declared = _PLURAL_FORMS.fullmatch(self._plural_forms)
        assert declared is not None
        forms = plural_forms_of(COUNTS, self._plural_forms, self.file.name)
        return [[n for n in COUNTS if forms[n] == form] for form in range(int(declared[1]))]

    def _sides(self, entry: PoEntry) -> list[tuple[str, str]]:
        """Returns each form's source, and its translation if it has one."""
        if not entry.msgid_plural:
            return [(entry.msgid, entry.msgstr)]
        singular, plural = entry.msgid, entry.msgid_plural
        return [
            (
                singular if singular_serves(counts, singular, plural) else plural,
                entry.msgstr_plural.get(form, ""),
            )
            for form, counts in enumerate(self._counts)
        ]

    def _read_forms(self, entry: PoEntry) -> Iterator[str | Message]:
        syntax = Syntax(
            is_printf=not _PRINTF_FLAGS.isdisjoint(entry.flags),
            doubles_braces=not _BRACE_FLAGS.isdisjoint(entry.flags),
            has_accelerators=True,
        )
        sides = self._sides(entry)
        sources = [source for source, _ in sides]
        for number, (source, translation) in enumerate(sides):
            if translation:
                yield translation
                continue
            place, form = f"line {self._text.line_of(entry):,}", None
            if entry.msgid_plural:
                place += f" (form {number})"
                warnings = (SHARED_FORM,) if sources.count(source) > 1 and len(sides) > 2 else ()
                source_name = "msgid" if source == entry.msgid else "msgid_plural"
                form = Form(str(number), source_name, warnings, example_count(self._counts[number]))
            whole = _memory_entry(entry, number, source)
            yield Message(Segment(source), place, self.languages, syntax, whole, form)


def _memory_entry(entry: PoEntry, form: int, source: str) -> Entry:
    return Entry(repr((entry.msgctxt, entry.msgid, form)), source)
