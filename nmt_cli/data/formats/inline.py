"""The text of a TMX or XLIFF segment, which holds codes for the markup of its document."""

from nmt_cli.documents.xliff.inline import is_break
from nmt_cli.documents.xml import Element, local_name
from nmt_cli.text.spans import is_span

_CODES = ("bpt", "ept", "it", "ph", "ut", "x")


def inline_text(element: Element) -> str:
    """A code stays if it is a tag or a placeholder, and a break becomes a space. Others go."""
    from lxml import etree

    name = local_name(element)
    if not name:  # An entity stays as it was written; a comment is no text.
        return element.text if element.tag is etree.Entity else ""
    text = element.text or ""
    text += "".join(inline_text(child) + (child.tail or "") for child in element)
    if name == "cp":  # XLIFF 2 writes control characters so.
        return " "
    if name not in _CODES:
        return text
    code = text or element.get("equiv-text") or element.get("equiv") or _original_data(element)
    is_rtf = code.startswith("{\\")  # Its braces make it look like a placeholder.
    if is_span(code) and not is_rtf:
        return code
    return " " if is_break(element, code) else ""


def _original_data(code: Element) -> str:
    """XLIFF 2 may keep a code's content at the head of its unit."""
    if reference := code.get("dataRef"):
        for unit in code.iterancestors("{*}unit"):
            for data in unit.iterfind("{*}originalData/{*}data"):
                if data.get("id") == reference:
                    return data.text or ""
    return ""
