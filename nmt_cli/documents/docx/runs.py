"""What a Word paragraph holds, as pieces: text with its format, and what must stay as it is.

Word starts a new run at each edit and each spelling mistake, so runs say nothing about words.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from nmt_cli.documents.xml import Element, local_name
from nmt_cli.text.segment import Kind

# Word makes these again when it opens the file.
_STALE = ("proofErr", "lastRenderedPageBreak")
_PROPERTIES = ("pPr", "smartTagPr", "customXmlPr")
_CONTAINERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo")
_BREAKS = ("br", "cr", "tab", "ptab")
_THINGS = ("sym", "object", "pgNum", "ruby", "oMath", "oMathPara", "fldSimple", "sdt")
_CHARACTERS = {"noBreakHyphen": "\u2011", "softHyphen": ""}
# A reader cannot see a change in these properties of a run.
_UNSEEN = ("lang", "noProof", "hint", "webHidden")


class RunText(NamedTuple):
    text: str
    properties: Element | None
    look: Any  # It is equal for runs that look the same.


class Kept(NamedTuple):
    kind: Kind
    elements: list[Element]


class Container(NamedTuple):
    """A link, a tracked insertion or a content control. `holder` is the parent of its runs."""

    element: Element
    holder: Element
    pieces: "list[Piece]"


class Range(NamedTuple):
    """Text between marks: a link that is written as a field, or what a comment is about."""

    before: list[Element]
    pieces: "list[Piece]"
    after: list[Element]


Piece = RunText | Kept | Container | Range


def contents_of(holder: Element) -> list[Element]:
    return [child for child in holder if local_name(child) not in _PROPERTIES]


def pieces_of(holder: Element) -> list[Piece]:
    """First splits each run that holds several things, so that each of them can move."""
    for child in contents_of(holder):
        if local_name(child) == "r":
            _split(child)
    return list(_pieces(contents_of(holder)))


def _split(run: Element) -> None:
    properties = run.find("{*}rPr")
    contents = [child for child in run if child is not properties]
    for child in reversed(contents[1:]):
        own = run.makeelement(run.tag)
        if properties is not None:
            own.append(deepcopy(properties))
        run.addnext(own)
        own.append(child)


def _pieces(elements: list[Element], within: str = "") -> Iterator[Piece]:
    """`within` is "comment", "link" or nothing. Ranges nest no deeper, which keeps this linear."""
    fields = _field_ends(elements)
    comments = {} if within else _comment_ends(elements)
    place = 0
    while place < len(elements):
        end = fields.get(place, comments.get(place, place))
        first, *rest = elements[place : end + 1]
        if place in fields:
            yield _field([first, *rest], within)
        elif place in comments:
            yield Range([first], list(_pieces(rest[:-1], "comment")), rest[-1:])
        else:
            yield from _piece(first)
        place = end + 1


def _comment_ends(elements: list[Element]) -> dict[int, int]:
    ends, starts = {}, {}
    for place, element in enumerate(elements):
        if local_name(element) == "commentRangeStart":
            starts[attribute(element, "id")] = place
        elif local_name(element) == "commentRangeEnd" and attribute(element, "id") in starts:
            ends[starts[attribute(element, "id")]] = place
    return ends


def _field_sign(element: Element) -> str:
    sign = element.find("{*}fldChar") if local_name(element) == "r" else None
    return "" if sign is None else attribute(sign, "fldCharType")


def _field_ends(elements: list[Element]) -> dict[int, int]:
    """A field, such as a page number, is a row of runs from one "begin" to its "end"."""
    ends, beginnings = {}, []
    for place, element in enumerate(elements):
        sign = _field_sign(element)
        if sign == "begin":
            beginnings.append(place)
        elif sign == "end" and beginnings:
            ends[beginnings.pop()] = place
    return ends


def _field(elements: list[Element], within: str) -> Piece:
    """Word works out a field's text again, so only that of a link is translated."""
    signs = [_field_sign(element) for element in elements]
    if "separate" not in signs:
        return Kept(Kind.TAG, elements)
    start = signs.index("separate") + 1
    before = elements[:start]
    code = "".join(part.text or "" for run in before for part in run.iter("{*}instrText"))
    if within == "link" or "begin" in signs[1:start] or not code.strip().startswith("HYPERLINK"):
        return Kept(Kind.PLACEHOLDER, elements)
    return Range(before, list(_pieces(elements[start:-1], "link")), elements[-1:])


def _piece(element: Element) -> Iterator[Piece]:
    name = local_name(element)
    if name == "r":
        yield from _run(element)
    elif name in _CONTAINERS:
        yield Container(element, element, pieces_of(element))
    elif name == "sdt" and (holder := _free_text(element)) is not None:
        yield Container(element, holder, pieces_of(holder))
    elif name not in _STALE:
        yield Kept(Kind.PLACEHOLDER if name in _THINGS else Kind.TAG, [element])


def _free_text(control: Element) -> Element | None:
    """Returns the content of a control, unless Word fills it from a list, a date or other data."""
    filled = ("dataBinding", "date", "dropDownList", "comboBox", "citation", "checkbox")
    if any(local_name(child) in filled for child in control.iterfind("{*}sdtPr/*")):
        return None
    return control.find("{*}sdtContent")


def _run(run: Element) -> Iterator[Piece]:
    properties = run.find("{*}rPr")
    for child in run:
        name = local_name(child)
        if child is properties or name in _STALE:
            continue
        if _is_hidden(properties):
            yield Kept(Kind.TAG, [run])
        elif name == "t" or name in _CHARACTERS:
            # Word shows a line end within text as a space.
            text = _CHARACTERS.get(name, child.text or "").replace("\n", " ")
            if len(child):  # It holds an entity, which is not expanded.
                yield Kept(Kind.PLACEHOLDER, [run])
            elif text:
                yield RunText(text, properties, _look(properties))
        elif name in (*_BREAKS, "fldChar", "instrText"):
            # A field that goes on in another paragraph, as a table of contents does, stays put.
            yield Kept(Kind.BREAK, [run])
        elif name in _THINGS or child.find("{*}inline") is not None:
            yield Kept(Kind.PLACEHOLDER, [run])
        else:
            yield Kept(Kind.TAG, [run])


def _is_hidden(properties: Element | None) -> bool:
    vanish = None if properties is None else properties.find("{*}vanish")
    return vanish is not None and attribute(vanish, "val") not in ("0", "false", "off")


def attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _look(properties: Element | None) -> Any:
    look = []
    for element in [] if properties is None else properties.iterdescendants():
        seen = sorted(item for item in element.items() if item[0].split("}")[-1] not in _UNSEEN)
        name = local_name(element)
        if name not in _UNSEEN and (seen or name != "rFonts"):
            look.append((name, *seen))
    return tuple(sorted(look))
