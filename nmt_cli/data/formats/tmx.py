"""Translation memories. No entity is expanded, and nothing is fetched."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter
from nmt_cli.text.languages import Languages, find_sides
from nmt_cli.text.lines import UNREADABLE, Pair
from nmt_cli.text.spans import is_span

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_INLINE_CODES = ("bpt", "ept", "it", "ph", "ut")


def read_tmx(path: Path, languages: Languages, encoding: str, reporter: Reporter) -> Iterator[Pair]:
    """XML names its own encoding, so `encoding` has no say."""
    others: dict[str, None] = {}
    has_pairs = False
    for unit in _units(path):
        variants = unit.findall("{*}tuv")
        tags = [variant.get(_XML_LANG) or variant.get("lang", "") for variant in variants]
        if sides := find_sides(tags, languages):
            has_pairs = True
            source, target = ("".join(map(_text, variants[n].findall("{*}seg"))) for n in sides)
            yield Pair(unit.sourceline, source, target)
        elif len(others) < 20:
            others |= dict.fromkeys(tags)
    if not has_pairs:
        found = f" Its languages are {', '.join(others)}." if others else ""
        raise NmtError(f"{path} has no {languages} translation units.{found}")


def _units(path: Path) -> Iterator[Any]:
    from lxml import etree
    from xopen import xopen

    guards = {"resolve_entities": False, "load_dtd": False, "no_network": True}
    try:
        with xopen(path, "rb", threads=0) as file:
            for _, unit in etree.iterparse(
                file, tag="{*}tu", remove_comments=True, remove_pis=True, **guards
            ):
                yield unit
                unit.clear()
                while unit.getprevious() is not None:  # or the tree grows with the file
                    del unit.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise NmtError(f"{path} is not well-formed XML: {error.msg}.\nExport it again.") from None
    except UNREADABLE as error:
        raise NmtError(f"Cannot read {path}: {error}.") from None


def _text(element: Any) -> str:
    """An inline code stays if it is a tag or a placeholder. Others, such as RTF, are not text."""
    if not isinstance(element.tag, str):  # an entity, as it was written
        return element.text
    text = (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
    is_code = element.tag.rpartition("}")[2] in _INLINE_CODES
    return "" if is_code and not is_span(text) else text
