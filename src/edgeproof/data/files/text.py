"""Files and frames as columns of cells, read in pieces. Knows nothing of what the cells mean."""

import csv
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO, TextIOWrapper
from itertools import accumulate
from typing import IO, Any, Protocol, Self

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from edgeproof.data.files.headers import Header, Recogniser, find_header
from edgeproof.errors import InputError

PIECE_ROWS = 2**20
"""Arrow and Polars write row groups that divide this, so none is decoded twice."""
PIECE_CHARACTERS = 8 * 2**20
SAMPLE_ROWS = 1000
LONGEST_LINE = 2**20
_SAMPLE_BYTES = 2**18
_MOST_LINES_IN_A_ROW = 40
_FARTHEST_DAY = 700_000
_DAMAGE = (
    csv.Error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)
_FIGURES = re.compile(rb"\d+([.,]\d*)?")
_QUOTED = re.compile(rb'(?<![^,;|\t\n"])"[^"]*"')
SEPARATORS = ["\t", ";", "|", ","]  # a comma is last, as it also turns up inside numbers


class RawTable(Protocol):
    """A table whose columns are named by position: "0", "1" and so on."""

    label: str
    file_name: str
    names: list[str]
    """The header's cells; empty strings if there is no header."""
    titles: list[list[str]]
    """The other rows above the data."""
    sample: pl.DataFrame
    separator: str | None

    def pieces(self, wanted: Collection[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        """The `wanted` columns and `row`, each row's number in the file.

        Columns in `numbers` come as floats wherever all their cells are plain numbers.
        """


def stem_of(sheet: RawTable) -> str:
    return re.sub(
        r"\.(csv|tsv|txt|parquet|pq|feather|arrow|ipc|jsonl?|xls.|bi5)$",
        "",
        sheet.file_name,
        flags=re.I,
    )


@contextmanager
def readable(label: str) -> Iterator[None]:
    """Turn a failure to read a file into a message that names it."""
    try:
        yield
    except (OSError, EOFError, UnicodeError, *_DAMAGE) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"{label} cannot be read: {reason}. Check that it is whole.") from None


class FrameTable:
    """Columns already apart: a Parquet file, a frame or a worksheet."""

    separator: str | None = None

    def __init__(self, label: str, frame: pl.LazyFrame, file_name: str) -> None:
        self.label, self.file_name = label, file_name
        self.titles: list[list[str]] = []
        self._first_row = 1
        with readable(label):
            self.names = frame.collect_schema().names()
            self._frame = frame.select(pl.nth(i).alias(str(i)) for i in range(len(self.names)))
            self.sample = _with_real_dates(self._frame.head(SAMPLE_ROWS).collect())

    @classmethod
    def of_cells(cls, label: str, cells: pl.DataFrame, file_name: str) -> Self:
        """From a workbook's cells as text, with the header somewhere among them."""
        rows = [
            [" ".join((cell or "").split()) for cell in row]
            for row in cells.head(SAMPLE_ROWS).iter_rows()
        ]
        if not rows:
            raise InputError(f"{label} is empty.")
        header = find_header(label, rows)
        sheet = cls(label, cells.slice(header.rows).lazy(), file_name)
        sheet.names, sheet.titles, sheet._first_row = header.names, header.titles, header.rows + 1
        return sheet

    @classmethod
    def without_header(cls, label: str, cells: pl.DataFrame, file_name: str) -> Self:
        sheet = cls(label, cells.lazy(), file_name)
        sheet.names = [""] * cells.width
        return sheet

    def pieces(self, wanted: Collection[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        with readable(self.label):
            for first in range(0, self._frame.select(pl.len()).collect().item(), PIECE_ROWS):
                piece = self._frame.select(wanted).slice(first, PIECE_ROWS).collect()
                yield _with_real_dates(piece).with_row_index("row", first + self._first_row)


def _with_real_dates(cells: pl.DataFrame) -> pl.DataFrame:
    """A damaged date may lie so far off that it can't even be written out. It becomes null."""
    for column in cells.select(pl.selectors.date() | pl.selectors.datetime("ms")):
        limit = _FARTHEST_DAY * (1 if column.dtype == pl.Date else 86_400_000)
        if not (real := column.to_physical().is_between(-limit, limit)).all():
            cells = cells.with_columns(pl.when(real).then(column).alias(column.name))
    return cells


@dataclass(frozen=True)
class ByteSource:
    """Something that can be opened, any number of times, as a stream of bytes."""

    label: str
    file_name: str
    open: Callable[[], IO[bytes]]


class TextTable:
    """Separated text.

    With `recognise`, it is a report that may hold several tables. Every line is then a row of data,
    and the separator is the one that gives the best header.
    """

    def __init__(self, source: ByteSource, recognise: Recogniser | None = None) -> None:
        self.label, self.file_name = source.label, source.file_name
        self._source = source
        self.is_ragged = False
        """Whether the rows that `pieces` has given so far may differ in their number of cells."""
        with readable(self.label):
            with source.open() as stream:
                start = stream.read(_SAMPLE_BYTES)
            self._encoding = encoding_of(self.label, start)
            self._as_it_is = self._encoding == "utf_8" and b"\n" in start
            with TextIOWrapper(source.open(), self._encoding, "replace") as text:
                first = next(_whole_lines(self.label, text, _SAMPLE_BYTES, b""), b"")
            lines = first.decode().split("\n")[:SAMPLE_ROWS]
            self._separator = (
                _separator_of_header(lines, recognise)
                if recognise
                else _separator(self.label, lines)
            )
            records = _records(lines)
            rows = (next(csv.reader([" ".join(r)], delimiter=self._separator), []) for r in records)
            cells = [[cell.strip() for cell in row] for row in rows]
            header = (
                Header([""] * max(1, *map(len, cells)), [], 0)
                if recognise
                else find_header(self.label, cells)
            )
            self.names, self.titles = header.names, header.titles
            self.rows_above = sum(map(len, records[: header.rows]))
            self.separator: str | None = self._separator
            everything = [str(index) for index in range(len(self.names))]
            # A full first row fixes the width, however short a block's own first row is.
            self._padding = (self._separator * (len(self.names) - 1) + "\n").encode()
            body = "\n".join(lines[self.rows_above :]).encode()
            self.sample = self._parse(self._padding + body, everything, ())

    def pieces(self, wanted: Collection[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        row = self.rows_above + 1
        with self._blocks() as blocks:
            for block in blocks:
                block = _without_a_cut_number(block, self._separator.encode())
                self.is_ragged |= row == self.rows_above + 1 and len(block) < _SAMPLE_BYTES
                piece = self._piece(block, wanted, numbers)
                del block  # or its memory could not be used for the next
                yield piece.with_row_index("row", row)
                row += len(piece)

    def _piece(
        self, block: bytes, wanted: Collection[str], numbers: Collection[str]
    ) -> pl.DataFrame:
        """Also notes, at little cost, whether the block's rows may differ in width."""
        if not self.is_ragged and len(set(wanted)) == len(self.names):
            # Polars refuses a long row where it reads every column, and pads a short one.
            with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
                piece = self._parse(block, wanted, numbers, truncate=False)
                self.is_ragged = piece[str(len(self.names) - 1)].has_nulls()
                return piece
        try:
            piece = self._parse(block, wanted, numbers)
        except pl.exceptions.ComputeError:  # some cell is not a plain number
            piece = self._parse(block, wanted, ())
        if not self.is_ragged:
            separators = np.count_nonzero(np.frombuffer(block, np.uint8) == ord(self._separator))
            self.is_ragged = bool(separators != (len(piece) + 1) * (len(self.names) - 1))
        return piece

    def cells_of(self, rows: pl.Series) -> pl.DataFrame:
        """Every cell of some rows, and the first one beyond the columns that it has."""
        wider = copy(self)
        wider.names = [*self.names, ""]
        wider._padding = self._separator.encode() + self._padding
        pieces = wider.pieces([str(place) for place in range(len(wider.names))], ())
        return pl.concat(piece.filter(pl.col("row").is_in(rows.implode())) for piece in pieces)

    @cached_property
    def widths(self) -> pl.Series:
        """How many cells each row was written with, from row 1. It is 0 for those above the data.

        In `pieces`, a cell that is left off can't be told from one that is empty.
        """
        counts = [np.zeros(self.rows_above, np.int32)]
        with self._blocks() as blocks:
            for block in blocks:
                unquoted = _QUOTED.sub(b"", block) if b'"' in block else block
                codes = np.frombuffer(unquoted + b"\n", np.uint8)
                ends = np.flatnonzero(codes == ord("\n"))[: -1 if block.endswith(b"\n") else None]
                separators = np.flatnonzero(codes == ord(self._separator))
                counts.append(np.diff(np.searchsorted(separators, ends)).astype(np.int32) + 1)
        return pl.Series(np.concatenate(counts))

    @contextmanager
    def _blocks(self) -> Iterator[Iterator[bytes]]:
        with readable(self.label), self._source.open() as raw:
            # Polars takes UTF-8, so decoding that would only be to encode it again.
            stream: IO[Any] = (
                raw if self._as_it_is else TextIOWrapper(raw, self._encoding, "replace")
            )
            for _ in range(self.rows_above):
                stream.readline()
            yield _whole_lines(self.label, stream, PIECE_CHARACTERS, self._padding)

    def _parse(
        self,
        block: bytes,
        wanted: Collection[str],
        numbers: Collection[str],
        *,
        truncate: bool = True,
    ) -> pl.DataFrame:
        columns = [str(index) for index in range(len(self.names))]
        cells = pl.scan_csv(
            block,
            has_header=False,
            separator=self._separator,
            schema={column: pl.Float64 if column in numbers else pl.String for column in columns},
            truncate_ragged_lines=truncate,
            quote_char='"' if b'"' in block else None,
            encoding="utf8" if numbers else "utf8-lossy",  # which is slower
        )
        return cells.select(wanted).collect(engine="in-memory").slice(1)


def decoded(label: str, content: bytes) -> str:
    return content.decode(encoding_of(label, content[:_SAMPLE_BYTES]), "replace")


def encoding_of(label: str, start: bytes) -> str:
    whole_characters = re.sub(rb"(?<=\n)[^\n\x00]+$", b"", start)
    guesses = from_bytes(whole_characters, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"])
    guess = min(guesses, key=lambda match: match.encoding != "utf_8", default=None)
    if guess is None:
        raise InputError(f"{label} is not text that can be read. Save it as CSV in UTF-8.")
    return "utf_8_sig" if guess.encoding == "utf_8" and guess.bom else guess.encoding


def _records(lines: list[str]) -> list[list[str]]:
    """The lines of each row. A quoted cell may run over a few, and a stray quote joins none."""
    records, first = [], 0
    while first < len(lines):
        quotes = accumulate(line.count('"') for line in lines[first : first + _MOST_LINES_IN_A_ROW])
        count = next((count for count, seen in enumerate(quotes, 1) if not seen % 2), 1)
        records.append(lines[first : first + count])
        first += count
    return records


def _whole_lines(label: str, text: IO[Any], size: int, padding: bytes) -> Iterator[bytes]:
    """Blocks of UTF-8, each after `padding`. They share a buffer, as fresh memory is slow."""
    buffer = BytesIO()
    buffer.write(padding)

    def add(part: str | bytes) -> int:
        buffer.write(part.encode() if isinstance(part, str) else part)
        return len(part)

    while sum(add(text.read(min(left, _SAMPLE_BYTES))) for left in range(size, 0, -_SAMPLE_BYTES)):
        if add(text.readline(LONGEST_LINE)) == LONGEST_LINE:
            raise InputError(f"{label} has a line past the limit of {LONGEST_LINE:,} characters.")
        buffer.truncate()
        yield buffer.getvalue()
        buffer.seek(len(padding))


def _without_a_cut_number(block: bytes, separator: bytes) -> bytes:
    """A file that is still being written may end inside a price, short of its decimals."""
    if block.endswith(b"\n"):
        return block
    *earlier, last = (
        line.rpartition(separator)[2].strip() for line in block[-_SAMPLE_BYTES:].split(b"\n")[-50:]
    )
    cells = [cell for cell in earlier if _FIGURES.fullmatch(cell)]
    if len(cells) < 10 or not _FIGURES.fullmatch(last):
        return block
    *decimals, own = (len(cell.replace(b",", b".").partition(b".")[2]) for cell in (*cells, last))
    *prices, price = (float(cell.replace(b",", b".")) for cell in (*cells, last))
    usual_move = np.median(np.abs(np.diff(prices)))
    # Where the decimals vary, a round price is likelier than a cut, unless it is also a fall.
    unlike = len(set(decimals)) == 1 or price < prices[-1] - 3 * usual_move
    cut = unlike and own <= min(decimals) - 2 and max(prices) < 1.5 * min(prices)
    return block.removesuffix(last) if cut else block


def _separator_of_header(lines: Sequence[str], recognise: Recogniser) -> str:
    def known_names(separator: str) -> int:
        parted = (line for line in lines if separator in line)
        return max((recognise(line.split(separator)) for line in parted), default=0)

    return max(SEPARATORS, key=known_names)


def _separator(label: str, lines: Sequence[str]) -> str:
    filled = [line for line in lines if re.search(r"\w", line)]
    if not filled:
        raise InputError(f"{label} is empty. Give a file with a header and rows of data.")
    if not any(re.search("[,;|\t]", line) for line in filled) and filled[0].count(" ") < 2:
        return ","  # one column, such as a calendar's dates
    # Show the sniffer rows of figures only, clear of titles, footers and quoted cells.
    figures = [line for line in filled if re.search(r"\d\W*[,;|\t]", line)] or filled
    middle = [re.sub(r'"[^"]*"|\'', "x", line) for line in figures[len(figures) // 2 :][:30]]
    if len(marks := set(re.findall("[,;|\t]", "".join(middle)))) == 1:
        return str(marks.pop())
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS
    try:
        return sniffer.sniff("\n".join(middle), "".join(SEPARATORS)).delimiter
    except csv.Error:
        if all(";" in line for line in middle):  # with decimal commas, and some rows short
            return ";"
        raise InputError(
            f"{label} has no steady column separator. Its rows need the same number of commas, "
            "semicolons, tabs or bars, as in time,bid,ask."
        ) from None
