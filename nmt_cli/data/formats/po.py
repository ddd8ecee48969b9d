"""Gettext catalogues. Obsolete, fuzzy and untranslated entries are not pairs, nor are credits."""

from collections.abc import Iterator

from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.documents.po.catalogue import (
    PoEntry,
    catalogue_language,
    is_credit,
    open_catalogue,
    plural_form,
)
from nmt_cli.errors import NmtError
from nmt_cli.text.labels import SOURCE, TARGET, fit
from nmt_cli.text.languages import standard_code

# Two would choose the dual in Arabic and Slovene, which often leaves the number out.
_SEVERAL = 3


def read_po(reading: Reading) -> Iterator[SentencePair]:
    path, languages = reading.path, reading.languages
    catalogue = open_catalogue(path, reading.encoding)
    language = catalogue_language(catalogue) or languages.target
    as_source, as_target = fit(language, languages, SOURCE), fit(language, languages, TARGET)
    if not as_source and not as_target:
        raise NmtError(f"{path} translates into {language}, which is not in {languages}.")
    entries = [entry for entry in catalogue.translated_entries() if not is_credit(entry)]
    singular, plural = 0, 1
    if any(entry.msgid_plural for entry in entries):
        singular = plural_form(catalogue, 1, standard_code(language), path)
        plural = plural_form(catalogue, _SEVERAL, standard_code(language), path)
    for entry in entries:
        for original, translation in _translations(entry, singular, plural):
            if as_source > as_target:
                yield SentencePair(entry.linenum or 1, translation, original)
            else:
                yield SentencePair(entry.linenum or 1, original, translation)


def _translations(entry: PoEntry, singular: int, plural: int) -> list[tuple[str, str]]:
    forms = entry.msgstr_plural
    if not forms:
        return [(entry.msgid, entry.msgstr)]
    if singular == plural or len(forms) == 1:  # A language with one form uses it for the plural.
        return [(entry.msgid_plural, forms.get(plural) or forms[min(forms)])]
    return [(entry.msgid, forms.get(singular, "")), (entry.msgid_plural, forms.get(plural, ""))]
