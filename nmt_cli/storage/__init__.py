"""Outputs that appear whole, under one rule: nmt deletes only what nmt made."""

from nmt_cli.storage.files import check_not_among, new_file
from nmt_cli.storage.folders import (
    check_replaceable,
    finish_exchange,
    new_folder,
    remove_folder,
    remove_leftovers,
)
from nmt_cli.storage.formats import Format, check_digests, digest, digests_of, reading
from nmt_cli.storage.locks import claim, is_claimed
from nmt_cli.storage.paths import PathLike, descriptor_of, one_or_several, resolved, writing

__all__ = [
    "Format",
    "PathLike",
    "check_digests",
    "check_not_among",
    "check_replaceable",
    "claim",
    "descriptor_of",
    "digest",
    "digests_of",
    "finish_exchange",
    "is_claimed",
    "new_file",
    "new_folder",
    "one_or_several",
    "reading",
    "remove_folder",
    "remove_leftovers",
    "resolved",
    "writing",
]
