"""What may stand in a glossary."""

import regex

from nmt_cli.text.lines import WORD_CHARACTER, is_blank

TERM_TOKEN = regex.compile(rf"{WORD_CHARACTER}+|\S")
_MAX_TOKENS = 30


def term_fault(source: str, target: str) -> str | None:
    """What is wrong with an entry, if anything, in words that complete "the entry ..."."""
    if is_blank(source) or is_blank(target):
        return "lacks a side.\nGive each row a source term and a target term."
    if len(TERM_TOKEN.findall(source)) > _MAX_TOKENS:
        return f"has over {_MAX_TOKENS} words.\nA glossary is for terms; train on sentences."
    return None
