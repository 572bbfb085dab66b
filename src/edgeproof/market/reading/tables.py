"""The one table reader: a sheet's cells as plain columns, in the file's own order."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.options import ReadOptions
from edgeproof.market.reading.headers import plain
from edgeproof.market.reading.layouts import find_layout, time_columns
from edgeproof.market.reading.numbers import NumberReader, is_missing, read_volumes
from edgeproof.market.reading.profiles import Profile, profile_of
from edgeproof.market.reading.roles import Part, parts_of
from edgeproof.market.reading.sheets import Sheet
from edgeproof.market.reading.times import TimeReader
from edgeproof.market.tally import Tally
from edgeproof.market.tenors import tenor_in, tenor_years
from edgeproof.market.zones import UTC_ZONE, Zone

UNREADABLE_SHARE = 0.001
"""A larger share of unreadable rows means that the file is misunderstood, not just scratched."""


def tables_in(sheet: Sheet, options: ReadOptions) -> list["Table"]:
    profile = profile_of(sheet)
    return [Table(sheet, profile, part, options) for part in parts_of(sheet, profile, options)]


class Table:
    """One part of a sheet, understood.

    `wall_zone` is the zone in which its times are wall-clock readings, if they are and that is
    known. `zone` is the data's clock either way.
    """

    def __init__(self, sheet: Sheet, profile: Profile, part: Part, options: ReadOptions) -> None:
        self.sheet, self.label, self.profile, self._part = sheet, sheet.label, profile, part
        self._time_columns = time_columns(sheet, part.roles)
        if self._time_cells(sheet.sample).is_null().all():
            raise InputError(f"{self.label} has a header but no rows of data.")
        self.times = TimeReader(
            self.label,
            self._time_cells(sheet.sample),
            options.date_order,
            lambda: map(self._time_cells, sheet.pieces(self._time_columns, ())),
            profile.date_order,
        )
        self.layout = layout = find_layout(sheet, part.roles, date_only=self.times.date_only)
        self.is_yield = layout.yields or options.yields or profile.yields
        only_close_time = self._time_columns == (part.roles.get("close_time"),)
        self.stamped_at_close = (
            options.stamp or ("close" if only_close_time else "open")
        ) == "close"
        exact = [at for role, at in layout.numbers.items() if role != "volume"]
        cells = pl.concat(sheet.sample[column].cast(pl.String) for column in exact)
        self._numbers = NumberReader(self.label, cells, options.decimal, sheet.separator)
        self._spread_scale = options.scale or (self._points() if profile.spread_in_points else 1)

        instants = self.times.zoned and not profile.epoch_is_wall_clock
        own_zone = Zone.parse(self.times.zone_name) if self.times.zone_name else UTC_ZONE
        named = None if instants else self._zone_in_header()
        usual = Zone.parse(profile.zone) if profile.zone else None
        self.zone = options.tz or (own_zone if instants else named or usual)
        self.wall_zone = None if instants else named or self.zone

    def _zone_in_header(self) -> Zone | None:
        """As in "Gmt time" or "Time (UTC+2)"."""
        header = " ".join(self.sheet.names[int(column)] for column in self._time_columns)
        found = re.search(r"(?<![a-z])(utc|gmt) ?([-+][\d:]+)?(?![a-z])", header.lower())
        return Zone.parse(found[0].replace(" ", "")) if found else None

    def _points(self) -> float:
        """How many of the smallest price step make 1."""
        roles = [role for role in self.layout.required if role in self.layout.numbers]
        read = [self._numbers.read(self.sheet.sample[self.layout.numbers[role]]) for role in roles]
        prices = pl.concat(read).drop_nulls().to_numpy()
        return 10.0 ** next(
            (d for d in range(9) if np.allclose(prices, prices.round(d), 0, 1e-10)), 9
        )

    @property
    def how(self) -> str:
        """What was read and how, in a sentence."""
        layout, spelling = self.layout, self.times.description
        times = zip(("date", "time")[-len(layout.time) :], layout.time, strict=True)
        told = [self._told(*pair) for pair in (*times, *(layout.numbers | layout.texts).items())]
        clock = f" as {spelling}" * bool(spelling)
        clock += f" in {self.wall_zone.name}" if self.wall_zone else ""
        notes = [
            ", ".join(told[:10]) + (f" and {len(told) - 10} more" if told[10:] else ""),
            clock and f"times{clock}",
            "decimal commas" * self._numbers.decimal_comma,
            "prices in 32nds" * (self._numbers.fractions is not None),
            f"spreads in points of {np.format_float_positional(1 / self._spread_scale)}"
            * (self._spread_scale != 1 and "spread" in layout.numbers),
            "newest first" * self.newest_first,
        ]
        return f"{self.label}, read as {self.profile.name}: {'; '.join(filter(None, notes))}."

    def _told(self, role: str, column: str) -> str:
        name = self.sheet.names[int(column)].strip()
        if not name:
            return f"{role} from column {int(column) + 1}"
        if role.startswith(("swaption ", "value for ")):
            return repr(name)
        return role if plain(name) == plain(role) else f"{role} from {name!r}"

    @cached_property
    def sample_times(self) -> pl.Series:
        return self.times.read(self._time_cells(self.sheet.sample)).drop_nulls()

    @cached_property
    def newest_first(self) -> bool:
        steps = self.sample_times.diff()
        return (steps < 0).sum() > (steps > 0).sum()

    @cached_property
    def symbols(self) -> list[str]:
        """The distinct values of the symbol column, if there is one; or a curve's tenors."""
        layout = self.layout
        if layout.kind == "curve":
            names = self._distinct(layout.texts["tenor"]) if layout.texts else layout.numbers
            return sorted({tenor for tenor in map(tenor_in, names) if tenor}, key=tenor_years)
        if "symbol" in layout.texts:
            return self._distinct(layout.texts["symbol"])
        return [self._part.symbol] if self._part.symbol else []

    def _distinct(self, column: str) -> list[str]:
        sample = self.sheet.sample
        trusted = self.profile.one_symbol and sample[column].drop_nulls().n_unique() == 1
        found: set[str] = set()
        for cells in [sample] if trusted else self.sheet.pieces([column, *self._time_columns], ()):
            dated = (
                self._time_cells(cells).cast(pl.String).str.contains(r"\d")
                if cells[column].n_unique() > 1
                else True
            )
            found.update(_text(cells.filter(dated)[column].unique()).drop_nulls())
        return sorted(found - {""})

    def pieces(self, tally: Tally) -> Iterator[pl.DataFrame]:
        """`row`, `time` in nanoseconds as the file has it, and the layout's other columns."""
        layout = self.layout
        wanted = dict.fromkeys([*layout.time, *layout.numbers.values(), *layout.texts.values()])
        fast = list(layout.numbers.values()) if self._numbers.plain else []
        exact = {role: at for role, at in layout.numbers.items() if role != "volume"}
        rows = unreadable = 0
        complaint = ""
        for cells in _read_ahead(self.sheet.pieces(list(wanted), fast)):
            stamps = self._time_cells(cells)
            piece = pl.DataFrame(
                {"row": cells["row"], "time": self.times.read(stamps)}
                | {role: self._read(role, cells[at]) for role, at in layout.numbers.items()}
                | {role: _text(cells[at]) for role, at in layout.texts.items()}
            )
            rows += len(piece)
            if any(piece[role].null_count() for role in ("time", *exact)):
                written = {"time": stamps} | {role: cells[at] for role, at in exact.items()}
                piece, count, first = self._drop_unreadable(piece, written, tally)
                unreadable, complaint = unreadable + count, complaint or first
            if unreadable > max(UNREADABLE_SHARE * rows, 1000):
                raise InputError(complaint)
            yield self._widened(piece, tally) if layout.kind == "curve" and layout.texts else piece
        if unreadable > UNREADABLE_SHARE * rows:
            raise InputError(complaint)

    def _read(self, role: str, cells: pl.Series) -> pl.Series:
        if role == "volume":
            return read_volumes(self._numbers, cells)
        numbers = self._numbers.read(cells)
        return (numbers / self._spread_scale).round(9) if role == "spread" else numbers

    def _widened(self, piece: pl.DataFrame, tally: Tally) -> pl.DataFrame:
        """From a row for each date and tenor to a column for each tenor."""
        spelt = {name: tenor_in(name) for name in piece["tenor"].drop_nulls().unique()}
        tenor = pl.col("tenor").replace_strict(spelt, default=None, return_dtype=pl.String)
        piece = tally.drop(
            piece.with_columns(tenor), pl.col("tenor").is_null(), "no tenor", self.label
        )
        repeat = pl.int_range(pl.len()).over("time", "tenor")
        values = {t: pl.col("yield").filter(pl.col("tenor") == t).first() for t in self.symbols}
        grouped = piece.with_columns(repeat=repeat).group_by("time", "repeat", maintain_order=True)
        return grouped.agg(pl.col("row").first(), **values).drop("repeat")

    def _time_cells(self, cells: pl.DataFrame) -> pl.Series:
        if len(self._time_columns) == 1:
            return cells[self._time_columns[0]]
        date, time = (pl.col(column).cast(pl.String) for column in self._time_columns)
        # A workbook's date cell carries a midnight, and its time cell a day in 1899.
        date, time = date.str.replace(r" 00:00:00[.0]*$", ""), time.str.replace(r"^1899\S+ ", "")
        whole = pl.when(time.str.contains(r"\d[-/]\d+[-/]\d|\d{10}")).then(time)
        return cells.select(pl.coalesce(whole, date + " " + time)).to_series()

    def _drop_unreadable(
        self, piece: pl.DataFrame, written: dict[str, pl.Series], tally: Tally
    ) -> tuple[pl.DataFrame, int, str]:
        """The readable rows, the count of garbled ones, and a message about the first of those."""
        empty = pl.DataFrame({role: is_missing(cells) for role, cells in written.items()})
        failed = piece.select(pl.col(written).is_null())
        blank = empty.select(pl.all_horizontal(pl.all())).to_series()
        wordy = (
            ~written["time"].cast(pl.String).str.contains(r"\d").fill_null(True) & ~empty["time"]
        )
        prose = (wordy | failed.select(pl.all_horizontal(pl.all())).to_series()) & ~blank
        wrong = {role: failed[role] & ~empty[role] & ~prose for role in written}
        garbled = pl.DataFrame(wrong).select(pl.any_horizontal(pl.all())).to_series()
        complaint = ""
        if garbled.any():
            at = int(garbled.arg_true()[0])
            role = next(role for role in written if wrong[role][at])
            complaint = (
                f"{self.label}, row {piece['row'][at]}: cannot read {str(written[role][at])!r} as "
                f"its {role}. Mend or remove that row, and any like it."
            )
        piece = piece.with_columns(prose=prose, garbled=garbled).filter(~blank)
        piece = tally.drop(piece, pl.col("prose"), "text, not data", self.label)
        piece = tally.drop(piece, pl.col("garbled"), "a cell cannot be read", self.label)
        piece = tally.drop(piece, pl.col("time").is_null(), "no time", self.label)
        return piece.drop("prose", "garbled"), int(garbled.sum()), complaint


def _read_ahead(pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The next piece is read on another thread while this one is worked on."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = reader.submit(next, pieces, None)
            yield piece


def _text(cells: pl.Series) -> pl.Series:
    texts = cells.cast(pl.String)
    first = texts.first()
    uniform = isinstance(first, str) and (texts == first.strip()).all()
    return texts if uniform else texts.str.strip_chars()
