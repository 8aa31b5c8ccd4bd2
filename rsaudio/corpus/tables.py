"""Label files in CSV or TSV, as spreadsheets save them and as people type them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from rsaudio.corpus.clips import Clip
from rsaudio.corpus.rows import Row, refuse_if_any
from rsaudio.corpus.text import read_text, seconds, share
from rsaudio.errors import CorpusError

# Each column's own name wins over its other names.
_HEADERS = {
    "file": ("filename", "path", "filepath", "audio", "audiofile", "audiopath", "wav"),
    "label": ("emotion", "class", "category", "emoclass"),
    "speaker": ("speakerid", "spk", "spkid", "spkrid", "actor"),
    "start": ("begin", "starttime", "starts"),
    "end": ("stop", "endtime", "ends"),
    "validity": ("emotionconfidence",),
    "partition": ("split", "splitset", "subset"),
}
_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 50
_NO_VALUE = ("", "nat", "nan", "na", "n/a", "-")  # in the columns that hold numbers


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\ufeff", "").replace("\u200b", "").replace("\xa0", " ")
    cell = cell.strip()
    # The apostrophe that keeps a spreadsheet from running the text.
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(tidy := [_tidy(cell) for cell in cells]):
            yield reader.line_num, tidy


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _candidates(header: Sequence[str]) -> dict[str, list[int]]:
    keys = [_key(cell) for cell in header]
    return {
        name: places
        for name, others in _HEADERS.items()
        if (
            places := [at for at, key in enumerate(keys) if key == name]
            or [at for at, key in enumerate(keys) if key in others]
        )
    }


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The delimiter, and the header's row and cells."""
    top = "".join(islice(io.StringIO(text, newline=""), _MOST_ROWS_ABOVE_HEADER))
    for delimiter in _DELIMITERS:
        for number, cells in _records(top, delimiter):
            if {"file", "label"} <= _candidates(cells).keys():
                return delimiter, number, cells
    first = top.strip().partition("\n")[0][:100].strip()
    raise CorpusError(
        f"{path}: no header row names the columns `file` and `label`, with commas, semicolons or tabs between them "
        f"(the file begins {first!r})"
    )


def _clip(cells: Mapping[str, str], extra: dict[str, str], decimal_mark: str) -> Clip:
    if not cells["file"]:
        raise ValueError("it names no file")
    start, end, validity = (
        None if (cell := cells.get(name, "")).lower() in _NO_VALUE else cell for name in ("start", "end", "validity")
    )
    label, speaker, partition = (" ".join(cells.get(name, "").split()) for name in ("label", "speaker", "partition"))
    return Clip(
        cells["file"],
        0.0 if start is None else seconds(start, decimal_mark),
        None if end is None else seconds(end, decimal_mark),
        label,
        speaker,
        1.0 if validity is None else share(validity),
        partition,
        extra or None,
    )


def _rows(path: Path, text: str) -> list[Row]:
    delimiter, header_row, header = _find_header(path, text)
    columns = {}
    for name, places in _candidates(header).items():
        if len(places) > 1:
            raise CorpusError(
                f"{path}, row {header_row}: the columns {' and '.join(header[at] for at in places)} may each be the "
                f"{name}; call just one `{name}`"
            )
        columns[name] = places[0]
    further = {name: at for at, name in enumerate(header) if name and at not in columns.values()}
    records = [
        (number, cells) for number, cells in _records(text, delimiter) if number > header_row and cells != header
    ]
    times = (
        cells[at]
        for _, cells in records
        for name in ("start", "end")
        if (at := columns.get(name, len(cells))) < len(cells)
    )
    decimal_mark = (
        ","
        if any(re.search(r"^0,|,(\d\d?|\d{4,})$" if delimiter == "," else r",\d+$", cell) for cell in times)
        else "."
    )
    rows, problems = [], []
    for number, cells in records:
        try:
            if any(cells[len(header) :]):
                raise ValueError(
                    f"it has more cells than the header; put quotes around any value that holds {delimiter!r}"
                )
            cells += [""] * (len(header) - len(cells))
            if any("\n" in cells[at] or "\r" in cells[at] for at in columns.values()):
                raise ValueError("a value runs over several lines; look above for a quote that is not closed")
            named, extra = ({name: cells[at] for name, at in places.items()} for places in (columns, further))
            rows.append(Row(path, number, _clip(named, extra, decimal_mark)))
        except ValueError as error:
            problems.append(f"{path}, row {number}: {error}")
    refuse_if_any(problems if records else [f"{path}: it has no rows under its header"])
    return rows


def read_table(path: Path) -> list[Row]:
    try:
        return _rows(path, read_text(path))
    except csv.Error as error:
        raise CorpusError(f"{path}: it cannot be read as CSV ({error})") from None
