"""Words such as H₂O and 10³, which stay whole. A model would read them as "H2O" and "103"."""

import re

# A subscript makes a formula of its word, and a superscript only of a number or a unit. After
# any other word, it marks a footnote.
BASES = {
    "sub": re.compile(r"\b[A-Za-z\d]{1,20}\Z", re.ASCII),
    "sup": re.compile(r"\b(?:\d{1,20}|[kcdm]?[A-Za-z])\Z", re.ASCII),
}
REST_OF_FORMULA = re.compile(r"[A-Za-z\d]*")


def is_sign(script: str) -> bool:
    """Tells whether the text of a subscript or a superscript holds no word to translate."""
    return re.search(r"[^\W\d]{3}", script) is None
