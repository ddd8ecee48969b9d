"""HTML pages and fragments. All but the translated text stays, character for character."""

import re
from collections.abc import Iterable, Mapping

from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.html.reader import HtmlReader
from nmt_cli.documents.html.tokens import (
    Token,
    Type,
    text_tokens,
    tokenize,
)
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.passages import source_of, translation_of, units_of
from nmt_cli.text.languages import Languages


class HtmlDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        tokens = list(tokenize(file.text()))
        if tokens and tokens[-1].type is Type.UNFINISHED:
            tokens += self._unfinished(tokens.pop())
        self._markup = HtmlReader(file, languages).blocks(tokens)
        self.units = list(units_of(self._markup))

    def _unfinished(self, rest: Token) -> Iterable[Token]:
        """A "<" with no ">" or quoted attribute after it is text, as in "a<b"."""
        source = source_of(rest.markup)
        if re.search(r""">|=["']|\A<!--""", source):
            raise self.file.error(rest.line, "this tag or comment never ends. Close it.")
        return text_tokens(source, rest.line)

    @staticmethod
    def named_languages(file: InputFile) -> tuple[str, str]:
        root = next((token for token in tokenize(file.text()) if token.name == "html"), None)
        language = root.attributes.get("lang", "").strip() if root else ""
        # A template may have a variable there.
        return (language if re.fullmatch(r"[\w-]+", language) else ""), ""

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        return self.file.encode(translation_of(self._markup, targets))
