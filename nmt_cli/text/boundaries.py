"""Stops at which the segmenter ends a sentence, although the sentence goes on."""

import regex

# U+0001 stands for the characters of a tag.
# After the closer come a word in lower case, a comma or, after ! and ?, a script without case.
_GOES_ON_AFTER_CLOSER = regex.compile(
    r"""(?<=[)\]）」』”"»«“’']\x01*)\x01*+(?:[,;:，、]|[\s\x01]*+\p{Ll})"""
    r"""|(?<=[!?！？؟][)\]）」』”"»«“])\s*+\p{Lo}"""
)
# A quotation or an aside in the middle of a sentence, which may hold several stops.
_INSERTION = regex.compile(
    r"""(?<=\p{L}[,:]? )(?:"[^"]{1,200}+"|“[^“”]{1,200}+”|„[^„“]{1,200}+“|\([^()]{1,200}+\))"""
    r"(?=,| \p{Ll})"
)
_NUMBER_AND_DOT = regex.compile(r"(?<=(?<![\w.,:])\d{1,3}\.)\s++(\w+)")
# German capitalises the noun after an ordinal. These words are no nouns, so they open a sentence.
_GERMAN_OPENER = regex.compile(
    "D(?:er|ie|as|en|em|es|ies(?:e[mnrs]?)?|a|ann|anach|abei|amit|aher|och|ort|u)|"
    "(?:E|Ke|Me|Se)in(?:e[mnrs]?)?|Ihr(?:e[mnrs]?)?|Ich|Er|Sie|Es|Wir|Man|"
    "Aber|Als|Am|An|Auch|Auf|Bei|Für|Heute|Hier|Im|In|Jetzt|Mit|Nach|Nun|Nur|Seit|So|Und|Vo[mnr]|"
    "W(?:as|enn|er|ie|o)|Zu[mr]?"
)


def true_ends(text: str, ends: list[int], language: str) -> list[int]:
    """Keeps the ends that end a sentence. Each lies behind its stop's quotes and brackets."""
    if not ends:
        return ends
    inside: set[int] = set()
    for insertion in _INSERTION.finditer(text):
        inside.update(range(*insertion.span()))
    return [
        end
        for end in ends
        if end not in inside
        and not _GOES_ON_AFTER_CLOSER.match(text, end)
        and not _follows_ordinal(text, end, language)
    ]


def _follows_ordinal(text: str, end: int, language: str) -> bool:
    """Many languages write an ordinal with a dot: "im 17. Stock", "w 17. rocznicę"."""
    following = _NUMBER_AND_DOT.match(text, end)
    if not following:
        return False
    word = following[1]
    if language == "de":
        return not _GERMAN_OPENER.fullmatch(word)
    return word[0].islower()
