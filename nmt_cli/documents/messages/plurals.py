"""Which plural forms a translation needs, and from which form of the source each is made."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from nmt_cli.text.languages import Languages, standard_code
from nmt_cli.text.segment import Kind
from nmt_cli.text.spans import find_spans

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
# No language's rule has a form for whole numbers that shows only above these, except for millions.
COUNTS = range(200)
_SPELLED_OUT = 20  # A model may write a word for a number up to this one.
SHARED_FORM = "the source lacks this plural form, so check its grammar"


class Form(NamedTuple):
    category: str
    source_category: str
    warnings: tuple[str, ...] = ()
    example: int | None = None  # It is a count that takes this form.


def plural_forms(
    texts: Mapping[str, str],
    languages: Languages,
    is_ordinal: bool = False,
    exact_counts: Collection[int] = (),
) -> list[Form]:
    """Lists the target's forms. `texts` are the source's by category, and include "other".

    The `exact_counts` have texts of their own, as under =1 in an ICU message.
    """
    source_counts = _counts_by_category(languages.source, is_ordinal)
    target_counts = _counts_by_category(languages.target, is_ordinal)
    if not source_counts or not target_counts:
        return [Form(category, category) for category in texts]
    # Flutter and i18next use "zero" in any language, so a form that English lacks is meant.
    sources = {category: category for category in texts if category not in source_counts}
    in_use = []
    for category, counts in target_counts.items():
        left = [count for count in counts if count not in exact_counts]
        if category in sources or (counts and not left and category not in texts):
            continue
        sources[category] = _source_category(category, counts, texts, source_counts)
        if left:
            in_use.append(category)
    uses = Counter(sources[category] for category in in_use)
    forms = []
    for category in filter(sources.__contains__, CATEGORIES):
        source, counts = sources[category], target_counts.get(category, [])
        warnings = (SHARED_FORM,) if category in in_use and uses[source] > 1 else ()
        example = example_count([count for count in counts if count not in exact_counts])
        forms.append(Form(category, source, warnings, example))
    return forms


def example_count(counts: Sequence[int]) -> int | None:
    """Chooses the number that the model is shown, so that it inflects the words for this form."""
    if 1 in counts and 2 not in counts:
        return 1
    return next((count for count in counts if count > _SPELLED_OUT), next(iter(counts), None))


def singular_serves(counts: Collection[int], singular: str, plural: str) -> bool:
    """Tells whether the singular fits all counts of a form. "One file" does not fit 21."""
    if 1 not in counts:
        return False
    if len(counts) == 1:
        return True
    is_only_form = 2 in counts
    return not is_only_form and _count_placeholders(singular) >= _count_placeholders(plural)


def _source_category(
    category: str,
    counts: list[int],
    texts: Mapping[str, str],
    source_counts: Mapping[str, list[int]],
) -> str:
    if category == "other" or not counts:
        return "other"
    example = 1 if 1 in counts else counts[0]
    source = next(name for name, own in source_counts.items() if example in own)
    if source not in texts:
        return "other"
    if source_counts[source] == [1] and not singular_serves(counts, texts[source], texts["other"]):
        return "other"
    return source


def _count_placeholders(text: str) -> int:
    return text.count("#") + sum(span.kind == Kind.PLACEHOLDER for span in find_spans(text))


@cache
def _counts_by_category(language: str, is_ordinal: bool) -> dict[str, list[int]]:
    """It is empty for a language whose rule is not known."""
    from babel import Locale, localedata

    if not localedata.exists(standard_code(language)):
        return {}
    locale = Locale(standard_code(language))
    rule = locale.ordinal_form if is_ordinal else locale.plural_form
    categories = [each for each in CATEGORIES if each in rule.tags or each == "other"]
    return {each: [count for count in COUNTS if rule(count) == each] for each in categories}
