"""A pretrained model's files: in a folder, or fetched from the Hugging Face hub."""

import re
from pathlib import Path

from nmt_cli.convert.marian import read_marian_config
from nmt_cli.convert.marian_layout import WEIGHT_FILES
from nmt_cli.errors import NmtError, require
from nmt_cli.vocabulary.marian import MARIAN_FILES

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def folder_of(name: str) -> Path:
    if (folder := Path(name)).is_dir():
        return folder
    if folder.exists() or not _HUB_ID.fullmatch(name):
        raise NmtError(
            f"{name} is not a folder.\n"
            "Name the folder with config.json, or a model such as Helsinki-NLP/opus-mt-en-de."
        )
    require(f"There is no folder {name}, and fetching it", huggingface_hub="huggingface-hub")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def fetch(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(name, file))
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            if isinstance(error, EntryNotFoundError) and not isinstance(
                error, LocalEntryNotFoundError
            ):
                return None
            reason = str(error.__cause__ or error).strip().split("\n")[0]
            raise NmtError(
                f"There is no folder {name}, and the hub did not serve it ({reason}).\n"
                "Check the name and the network, or download the model and name its folder."
            ) from None

    if not (config := fetch("config.json")):
        raise NmtError(f"{name} has no config.json, so it is not in Transformers' format.")
    read_marian_config(config.parent, name)  # another architecture is refused before its weights
    for file in ("tokenizer_config.json", *MARIAN_FILES):
        fetch(file)
    next(filter(None, map(fetch, WEIGHT_FILES)), None)
    return config.parent
