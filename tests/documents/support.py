"""Stand-ins for a model, which take a document's segments and give back translated ones."""

import random

from nmt_cli.documents.document import Target
from nmt_cli.documents.input_file import InputFile
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Segment
from nmt_cli.text.spans import with_guessed_placeholders, without_guesses

# Each of these means something in at least one format.
HOSTILE = [
    *"\"'`\\<>&*_|#%${}[]()@?=+-~^:;,!/",
    *("-->", "<!--", "]]>", "<![CDATA[", "&amp;", "&#60;", "<b>", "</b>", "R&D <Hund>", "<script>"),
    *("**", "```", "~~", "[a](b)", "![a]", "[^1]", "1. ", "- ", "# ", "> ", "---", "{\\an8}"),
    *("%s", "%1$d", "{0}", "{{a}}", "'{", "''", "\\n", "\\u0041", "=1+1", "@string/a", "msgid"),
    *("00:00:01,000 --> 00:00:02,000", "Wort", "größer", "猫", "😀", " ", "  ", "\xa0"),
]


def identity(segment):
    return Segment.of(segment.parts())


def rewriting(change):
    """A translator that applies `change` to each stretch of text between the spans."""

    def translate(segment):
        return Segment.of(change(p) if isinstance(p, str) else p for p in segment.parts())

    return translate


def _between_spaces(text, new):
    return text.replace(text.strip(), new, 1) if text.strip() else text


def writing(new):
    """A translator that writes `new` for each stretch of text, and keeps the spaces around it."""
    return rewriting(lambda text: _between_spaces(text, new))


def hostile(seed):
    """A translator that writes the signs of every format, at the start of its text too."""
    rng = random.Random(seed)

    def change(text):
        before, after = ("".join(rng.choices(HOSTILE, k=rng.randint(0, 4))) for _ in range(2))
        return _between_spaces(text, f"{before}x{after}".strip())

    return rewriting(change)


capitals = rewriting(str.upper)


def read(document_class, content, languages="en-de", name="file", **options):
    content = content.encode() if isinstance(content, str) else content
    return document_class(InputFile(name, content), Languages.parse(languages), **options)


def write(document, translator=identity, warnings=()):
    """The translated file's bytes. As with a model, guessed placeholders stay as they are."""
    targets = {}
    for unit in document.units:
        if unit.guess_placeholders:
            segment = without_guesses(translator(with_guessed_placeholders(unit.segment)))
        else:
            segment = translator(unit.segment)
        targets[unit] = Target(segment, warnings)
    return document.write(targets)


def translated(document_class, content, translator=identity, languages="en-de", **options):
    """Gives text for text, and bytes for bytes."""
    result = write(read(document_class, content, languages, **options), translator)
    return result.decode() if isinstance(content, str) else result
