"""Fetches a published model's files from the Hugging Face hub, into the hub's own cache."""

import re
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path

from nmt_cli.convert.published import CARD_FILE, CONFIG_FILE
from nmt_cli.convert.tensors import WEIGHT_FILES, weight_shards
from nmt_cli.errors import NmtError, require

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class HubError(NmtError):
    """The hub could not be reached, or refused."""


def fetch_config(name: str) -> Path:
    """Returns the folder that this file and the model's others arrive in."""
    if Path(name).exists() or not _HUB_ID.fullmatch(name):
        raise NmtError(
            f"{name} is not a folder.\n"
            f"Name the folder with {CONFIG_FILE}, or a model such as google-t5/t5-small."
        )
    require(f"There is no folder {name}, and fetching it", huggingface_hub="huggingface-hub")
    if not (config := _fetch(name, CONFIG_FILE)):
        raise HubError(
            f"There is no folder {name}, and the hub has no {CONFIG_FILE} under that name.\n"
            "Check the name. The model must be in Transformers' format."
        )
    return config.parent


def fetch_rest(name: str, tokenizer_files: Iterable[str]) -> None:
    """The model card, the tokenizer, and one copy of the weights, of which there may be several."""
    for file in (CARD_FILE, *tokenizer_files):
        _fetch(name, file)
    for file in WEIGHT_FILES:
        if path := _fetch(name, file):
            for shard in weight_shards(path):
                if shard != file:
                    _fetch(name, shard)
            return


def _fetch(name: str, file: str) -> Path | None:
    """None if the model has no such file."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        if _is_absent(name, file, error):
            return None
        reason = str(error.__cause__ or error).strip().split("\n")[0]
        raise HubError(
            f"There is no folder {name}, and the hub did not serve it ({reason}).\n"
            "Check the name and the network, or download the model and name its folder."
        ) from None


def _is_absent(name: str, file: str, error: Exception) -> bool:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    # A mirror of the hub may answer with a bare 404, which the client wraps in another error.
    response = getattr(error.__cause__ or error, "response", None)
    if response is not None and response.status_code == HTTPStatus.NOT_FOUND:
        return True
    if isinstance(error, LocalEntryNotFoundError):
        # Without a network, the cache still remembers which files the model lacks.
        return try_to_load_from_cache(name, file) is not None
    return isinstance(error, EntryNotFoundError)
