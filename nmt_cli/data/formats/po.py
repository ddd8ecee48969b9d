"""Gettext catalogues. Obsolete, fuzzy and untranslated entries are not pairs."""

import re
from collections.abc import Iterator
from pathlib import Path

from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter
from nmt_cli.text.languages import Languages, fit
from nmt_cli.text.lines import Pair, one_line, read_lines


def read_po(path: Path, languages: Languages, encoding: str, reporter: Reporter) -> Iterator[Pair]:
    import polib

    # polib would break lines at U+2028, and take a text of one line for a file's name.
    text = "".join(one_line(line) + "\n" for line in read_lines(path, encoding))
    try:
        catalogue = polib.pofile(text, encoding="utf-8")
    except (OSError, ValueError) as error:
        line = re.search(r"line (\d+)", str(error))
        place = f"{path}, line {int(line[1]):,}" if line else path
        raise NmtError(f"{place}: this is not PO syntax. msgfmt --check says more.") from None
    language = catalogue.metadata.get("Language", "").partition("@")[0] or languages.target
    as_source, as_target = (fit(language, languages, side) for side in (0, 1))
    if not as_source and not as_target:
        raise NmtError(f"{path} translates into {language}, which is not in {languages}.")
    for entry in catalogue.translated_entries():
        forms = [entry.msgstr_plural[number] for number in sorted(entry.msgstr_plural)]
        # A language with one form uses it for the plural.
        originals = (
            [entry.msgid, entry.msgid_plural]
            if len(forms) > 1
            else [entry.msgid_plural or entry.msgid]
        )
        for sides in zip(originals, forms or [entry.msgstr], strict=False):
            yield Pair(entry.linenum or 1, *(sides[::-1] if as_source > as_target else sides))
