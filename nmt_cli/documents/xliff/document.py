"""Translating XLIFF 1 and 2: each source that has no target gets one, marked for review."""

from collections.abc import Mapping

from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.messages.message import Message, Syntax
from nmt_cli.documents.splicing import Edit
from nmt_cli.documents.xliff.inline import InlineReader
from nmt_cli.documents.xliff.units import NEEDS_REVIEW, UNTRANSLATED_STATES, XliffUnit, xliff_units
from nmt_cli.documents.xml import (
    XML_LANG,
    XML_SPACE,
    Element,
    local_name,
    parse_xml_file,
)
from nmt_cli.documents.xml_text import XmlText, escape_text, with_attributes
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages, standard_code
from nmt_cli.text.segment import Segment

_LONGEST_SHOWN_ID = 200
_FINISHED_STATES = ("final", "signed-off", "reviewed")


class XliffDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._xml = XmlText(file)
        root = self._xml.root
        if local_name(root) != "xliff":
            fault = f"XLIFF starts with <xliff>, not with <{local_name(root)}>."
            raise file.error(root.sourceline, fault)
        self._is_version_2 = root.get("version", "").startswith("2")
        sources = self._read_sources()
        self._messages: dict[XliffUnit, Message] = {}
        for unit in filter(_needs_target, xliff_units(root)):
            self._check_version(unit.element)
            source = sources[_source_of(unit)]
            if source.text.strip():
                self._messages[unit] = Message(source, _place(unit), languages, Syntax())
                self.units += self._messages[unit].units

    @staticmethod
    def named_languages(file: InputFile) -> tuple[str, str]:
        units = list(xliff_units(parse_xml_file(file)))
        sources = dict.fromkeys(unit.source_language for unit in units if unit.source_language)
        targets = dict.fromkeys(unit.target_language for unit in units if unit.target_language)
        for tags in (sources, targets):
            if len(set(map(standard_code, tags))) > 1:
                raise NmtError(
                    f"{file.name} holds files in several languages: {', '.join(tags)}.\n"
                    "Export one file for each pair of languages."
                )
        return next(iter(sources), ""), next(iter(targets), "")

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        xml, edits = self._xml, []
        notes: dict[Element, list[str]] = {}
        for unit, message in self._messages.items():
            parts = message.parts(targets)
            content = "".join(escape_text(p) if isinstance(p, str) else p.text for p in parts)
            is_approved = message.is_approved(targets)
            if self._is_version_2:
                state = {
                    "state": "translated",
                    "subState": None if is_approved else NEEDS_REVIEW,
                }
                edits += [xml.set_attributes(unit.element, state), self._target(unit, content, {})]
                notes.setdefault(unit.element.getparent(), []).extend(message.warnings(targets))
            else:
                state = {
                    "state": "translated" if is_approved else "needs-review-translation",
                    "state-qualifier": "leveraged-tm" if is_approved else "leveraged-mt",
                }
                target = self._target(unit, content, state)
                own_notes = self._notes(unit.source, 'from="nmt"', message.warnings(targets))
                edits.append(target._replace(text=target.text + own_notes))
        edits += [self._unit_notes(unit, texts) for unit, texts in notes.items() if texts]
        return xml.write(edits + self._name_target_language())

    def _check_version(self, element: Element) -> None:
        name, parent = local_name(element), local_name(element.getparent())
        if self._is_version_2 and (name, parent) != ("segment", "unit"):
            fault = "XLIFF 2 keeps each source in a <segment> of a <unit>"
        elif not self._is_version_2 and name != "trans-unit":
            fault = "XLIFF 1 keeps each source in a <trans-unit>"
        else:
            return
        raise self.file.error(element.sourceline, f"{fault}. Correct this, or the file's version.")

    def _read_sources(self) -> dict[Element, Segment]:
        sources = {}
        for holder in self._xml.root.iter("{*}trans-unit", "{*}unit"):
            reader = InlineReader(self._xml)
            for source in holder.iter("{*}source", "{*}seg-source"):
                sources[source] = reader.read(source)
        return sources

    def _target(self, unit: XliffUnit, content: str, state: Mapping[str, str | None]) -> Edit:
        xml, name = self._xml, _name_beside(unit.source, "target")
        if unit.target is not None:
            start, *_, end = xml.extents[unit.target]
            tag = with_attributes(xml.start_tag(unit.target).rstrip("/>") + ">", state)
            return Edit(start, end, f"{tag}{content}</{name}>")
        language = unit.target_language or self._target_tag()
        inherited = {
            "xml:lang": language if XML_LANG in unit.source.attrib else None,
            "xml:space": unit.source.get(XML_SPACE),
        }
        tag = with_attributes(f"<{name}>", {**inherited, **state})
        end = xml.extents[_source_of(unit)].end
        return Edit(end, end, f"{xml.space_before(unit.source)}{tag}{content}</{name}>")

    def _notes(self, neighbour: Element, attribute: str, warnings: list[str]) -> str:
        name, space = _name_beside(neighbour, "note"), self._xml.space_before(neighbour)
        return "".join(
            f"{space}<{name} {attribute}>{escape_text(warning)}</{name}>"
            for warning in dict.fromkeys(warnings)
        )

    def _unit_notes(self, unit: Element, warnings: list[str]) -> Edit:
        """Version 2 keeps notes at the head of a unit, after the elements of other namespaces."""
        xml = self._xml
        if (note := unit.find("{*}notes/{*}note")) is not None:
            end = xml.extents[note.getparent().findall("{*}note")[-1]].end
            return Edit(end, end, self._notes(note, 'category="nmt"', warnings))
        first = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
        name, space = _name_beside(first, "notes"), xml.space_before(first)
        notes = self._notes(first, 'category="nmt"', warnings)
        start = xml.extents[first].start
        return Edit(start, start, f"<{name}>{notes}{space}</{name}>{space}")

    def _name_target_language(self) -> list[Edit]:
        root = self._xml.root
        holders = [root] if self._is_version_2 else root.findall("{*}file")
        attribute = "trgLang" if self._is_version_2 else "target-language"
        return [
            self._xml.set_attributes(holder, {attribute: self._target_tag()})
            for holder in holders
            if self._messages and not holder.get(attribute)
        ]

    def _target_tag(self) -> str:
        return self.languages.target.replace("_", "-")


def _needs_target(unit: XliffUnit) -> bool:
    """An empty target is none, nor is a copy of the source that says it is still to be done."""
    if not unit.is_translatable or unit.element.get("approved") == "yes":
        return False
    if unit.target is None:
        return True
    state = unit.target.get("state") or unit.element.get("state")
    text = "".join(unit.target.itertext())
    if state in UNTRANSLATED_STATES and text == "".join(unit.source.itertext()):
        return True
    has_codes = any(local_name(each) not in ("mrk", "g") for each in unit.target.iterdescendants())
    return not text.strip() and not has_codes and state not in _FINISHED_STATES


def _source_of(unit: XliffUnit) -> Element:
    """Version 1 may hold the source a second time, cut into sentences that a target must match."""
    segmented = unit.element.find("{*}seg-source")
    return unit.source if segmented is None else segmented


def _place(unit: XliffUnit) -> str:
    is_segment = local_name(unit.element) == "segment"
    holder = unit.element.getparent() if is_segment else unit.element
    return f"unit {holder.get('id', '')[:_LONGEST_SHOWN_ID]} (line {unit.source.sourceline:,})"


def _name_beside(element: Element, name: str) -> str:
    return f"{element.prefix}:{name}" if element.prefix else name
