"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from io import BytesIO

from nmt_cli.data.formats.cells import Row
from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.data.formats.tables import HEAD_ROWS, find_header, table_pairs
from nmt_cli.documents.opening import open_bytes
from nmt_cli.errors import NmtError, require


def read_workbook(reading: Reading) -> Iterator[SentencePair]:
    """The only sheet, or else every sheet that has a header for the two sides."""
    sheets = _sheets(reading)
    if len(sheets) > 1:
        names = [
            name
            for name, rows in sheets.items()
            if find_header(rows[:HEAD_ROWS], reading.languages, reading.columns)
        ]
        if not names:
            source, target = reading.languages
            raise NmtError(
                f"{reading.path} has several sheets: {', '.join(sheets)}.\nHead two columns "
                f"{source} and {target} on those to be read, or give their names with --columns."
            )
        if others := [name for name in sheets if name not in names]:
            reading.reporter.warn(
                f"{reading.path}: left out the sheets without a header for {reading.languages}: "
                f"{', '.join(others)}."
            )
        sheets = {name: sheets[name] for name in names}
    for rows in sheets.values():
        yield from table_pairs(rows, reading)


def _sheets(reading: Reading) -> dict[str, list[Row]]:
    """The rows of each sheet that has any, numbered as the spreadsheet shows them."""
    require(f"Reading {reading.path}", python_calamine="python-calamine")
    from python_calamine import CalamineError, CalamineWorkbook

    with open_bytes(reading.path) as file:
        content = BytesIO(file.read())
    sheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        for name in workbook.sheet_names:
            values = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            if values:
                sheets[name] = [
                    Row(number, [_text(value) for value in row])
                    for number, row in enumerate(values, start=1)
                ]
    except CalamineError as error:
        raise NmtError(
            f"{reading.path} cannot be opened as a workbook: {error}.\nSave it again, or as CSV."
        ) from None
    return sheets


def _text(value: object) -> str:
    """A workbook stores the 7 that it shows as 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
