"""The test sets that sacreBLEU knows by name."""

import difflib
from http.client import HTTPException
from pathlib import Path
from tarfile import TarError

from sacrebleu.dataset import DATASETS

from nmt_cli.errors import NmtError
from nmt_cli.scoring.texts import Text, read_text
from nmt_cli.text.languages import Languages, base_language


def named_test_set(name: str, languages: Languages) -> list[Text]:
    """Returns the set's references, which sacreBLEU downloads once."""
    if name not in DATASETS:
        nearest = difflib.get_close_matches(name.lower(), DATASETS, n=1, cutoff=0)[0]
        raise NmtError(f"sacreBLEU has no test set {name}. Did you mean {nearest}?")
    pairs = DATASETS[name].langpairs
    pair = str(languages)
    if pair not in pairs:
        pair = "-".join(map(base_language, languages))
    if pair not in pairs:
        raise NmtError(f"{name} has no {languages}, only {', '.join(pairs)}.")
    try:
        files = DATASETS[name].get_reference_files(pair)
    except (OSError, EOFError, HTTPException, TarError) as error:
        raise NmtError(
            f"Cannot fetch {name}: {getattr(error, 'reason', error)}.\n"
            "Check the network, or name a file of references with -r."
        ) from None
    return [Text(f"{name} {pair}", read_text(Path(file)).lines) for file in files]
