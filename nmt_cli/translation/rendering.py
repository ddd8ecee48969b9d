"""How a line's translation is written: as text, in columns, or as JSON."""

import json
from typing import Any

from nmt_cli.translation.translator import Translation


def as_json(result: Translation) -> str:
    return json.dumps(result, ensure_ascii=False, default=_fields)


def as_text(result: Translation, line_number: int) -> str:
    """The text comes last, since it may hold tabs itself."""
    rows = []
    for each in result.n_best or [result]:
        columns = [str(line_number), f"{each.score:.4f}"] if result.n_best else []
        if each.alignment is not None:
            columns.append(" ".join(f"{source}-{target}" for source, target in each.alignment))
        rows.append("\t".join([*columns, each.text]))
    return "\n".join(rows)


def _fields(result: Translation) -> dict[str, Any]:
    """What was not asked for is left out, but a warning's key is always there."""
    fields = vars(result)
    return {name: fields[name] for name in fields if fields[name] is not None or name == "warning"}
