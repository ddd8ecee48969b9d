"""The units of an XLIFF file, in versions 1 and 2."""

from collections.abc import Iterator
from typing import NamedTuple

from nmt_cli.documents.xml import Element, local_name

# In these states, tools fill the target with a copy of the source.
UNTRANSLATED_STATES = ("new", "needs-translation")
# Version 2 has no state that asks for review, so this is our `subState` for it.
NEEDS_REVIEW = "nmt:needs-review"


class XliffUnit(NamedTuple):
    element: Element  # a <trans-unit> of version 1, or a <segment> of version 2
    source: Element
    target: Element | None
    source_language: str  # empty if the file does not say
    target_language: str
    is_translatable: bool

    @property
    def is_unreviewed_machine_output(self) -> bool:
        state = self.target.attrib if self.target is not None else {}
        if self.element.get("state") == "translated":
            return self.element.get("subState") == NEEDS_REVIEW
        is_from_machine = state.get("state-qualifier") in ("leveraged-mt", "mt-suggestion")
        return is_from_machine and state.get("state", "").startswith("needs-")


def xliff_units(root: Element) -> Iterator[XliffUnit]:
    """Each source with its target. Suggestions, such as <alt-trans>, are not units."""
    for file in root.iterfind("{*}file"):
        source_language = file.get("source-language") or root.get("srcLang", "")
        target_language = file.get("target-language") or root.get("trgLang", "")
        for element in file.iter("{*}trans-unit", "{*}segment"):
            source, target = element.find("{*}source"), element.find("{*}target")
            if source is not None:
                yield XliffUnit(
                    element,
                    source,
                    target,
                    source_language,
                    target_language,
                    _is_translatable(element),
                )


def _is_translatable(element: Element) -> bool:
    """The nearest `translate` attribute decides, from the unit out to its file."""
    for holder in (element, *element.iterancestors()):
        if local_name(holder) != "xliff" and holder.get("translate"):
            return holder.get("translate") != "no"
    return True
