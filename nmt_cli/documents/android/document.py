"""Android's string resources: strings, arrays and plurals."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from nmt_cli.documents.android.text import read_string, write_string
from nmt_cli.documents.document import (
    GROUP_KEY_TOO_LONG,
    MAX_GROUP_KEY,
    Document,
    Entry,
    Target,
    Unit,
)
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.messages.message import Message, Syntax
from nmt_cli.documents.messages.plurals import Form, plural_forms
from nmt_cli.documents.splicing import Edit
from nmt_cli.documents.xml import Element, local_name
from nmt_cli.documents.xml_text import XmlText, with_attributes
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Segment

_TOOLS_LOCALE = "{http://schemas.android.com/tools}locale"
_REFERENCE = re.compile(r"\s*[@?][\w.:*+/]+\s*")
_DIRECTIVE = re.compile(r"%(?:\d+\$)?[-#+0,(]*+\d*+(?:\.\d+)?[sSdf]")


class _String(NamedTuple):
    element: Element  # It holds the source. One element may be the source of several plural forms.
    source: Segment
    message: Message | None  # A reference to another resource has none.


class AndroidDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._xml = XmlText(file)
        root = self._xml.root
        if root.tag != "resources":
            fault = f"Android's strings stand in <resources>, not in <{local_name(root)}>."
            raise file.error(root.sourceline, fault)
        self._strings: list[_String] = []
        self._plurals: dict[Element, dict[str, _String]] = {}
        for element in root.iterchildren("*"):
            if "false" not in (element.get("translatable"), root.get("translatable")):
                self._read_resource(element)

    @staticmethod
    def named_languages(file: InputFile) -> tuple[str, str]:
        return XmlText(file).root.get(_TOOLS_LOCALE, "") if b":locale" in file.content else "", ""

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        xml = self._xml
        edits = [
            self._set(string.element, self._content(string, targets)) for string in self._strings
        ]
        for element, forms in self._plurals.items():
            edits += self._write_plurals(element, forms, targets)
        if _TOOLS_LOCALE in xml.root.attrib:
            edits.append(xml.set_attributes(xml.root, {"tools:locale": self.languages.target}))
        return xml.write(edits)

    def _read_resource(self, element: Element) -> None:
        name = element.get("name", "")
        if element.get("product"):
            name += f" ({element.get('product')})"
        if len(name) > MAX_GROUP_KEY:
            raise self.file.error(element.sourceline, GROUP_KEY_TOO_LONG)
        if element.tag == "string" or (element.tag == "item" and element.get("type") == "string"):
            self._add(element, name)
        elif element.tag == "string-array":
            for number, item in enumerate(element.iterchildren("item")):
                if item.get("translatable") != "false":
                    self._add(item, f"{name}[{number}]")
        elif element.tag == "plurals":
            items = {item.get("quantity", ""): item for item in element.iterchildren("item")}
            texts = {quantity: "".join(item.itertext()) for quantity, item in items.items()}
            if "other" in texts:
                forms = plural_forms(texts, self.languages)
            else:
                forms = [Form(quantity, quantity) for quantity in texts]
            self._plurals[element] = {
                form.category: self._read(
                    items[form.source_category], f"{name} ({form.category})", form
                )
                for form in forms
            }

    def _add(self, element: Element, name: str) -> None:
        if self._xml.content(element).strip():
            self._strings.append(self._read(element, name))

    def _read(self, element: Element, name: str, form: Form | None = None) -> _String:
        content, source = self._xml.content(element), read_string(self._xml, element)
        if _REFERENCE.fullmatch(content) or not content.strip():
            return _String(element, source, None)
        is_formatted = element.get("formatted") != "false"
        syntax = Syntax(is_printf=is_formatted and _DIRECTIVE.search(source.text) is not None)
        # A checkout may change the line ends, and the string is still the same.
        entry = Entry(name, content.replace("\r\n", "\n"), is_xml=True)
        message = Message(source, f"string {name}", self.languages, syntax, entry, form)
        self.units += message.units
        return _String(element, source, message)

    def _content(self, string: _String, targets: Mapping[Unit, Target]) -> str:
        original = self._xml.content(string.element)
        if string.message is None:
            return original
        if targets[string.message.units[0]].is_whole_entry:
            return string.message.text(targets)
        parts = string.message.parts(targets)
        if Segment.of(parts).text == string.source.text:
            return original
        return write_string(parts, as_cdata="<![CDATA[" in original)

    def _set(self, element: Element, content: str) -> Edit:
        extent = self._xml.extents[element]
        return Edit(extent.content_start, extent.content_end, content)

    def _write_plurals(
        self, plurals: Element, forms: dict[str, _String], targets: Mapping[Unit, Target]
    ) -> list[Edit]:
        """New forms go before "other", which every language has."""
        xml, edits = self._xml, []
        items = {item.get("quantity", ""): item for item in plurals.iterchildren("item")}
        for quantity, item in items.items():
            if quantity not in forms:
                start, *_, end = xml.extents[item]
                edits.append(Edit(start - len(xml.space_before(item)), end, ""))
        for quantity, string in forms.items():
            content = self._content(string, targets)
            if quantity in items and xml.end_tag(items[quantity]):
                edits.append(self._set(items[quantity], content))
            elif quantity not in items:
                other = items["other"]
                start_tag = with_attributes("<item>", {"quantity": quantity})
                new = f"{start_tag}{content}</item>{xml.space_before(other)}"
                edits.append(Edit(xml.extents[other].start, xml.extents[other].start, new))
        return edits
