"""Which of a feed's quotes or bars are believed. A bad or late line is told of and skipped."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

import numpy as np
import polars as pl

from edgeproof.arrays import Flags, Ints
from edgeproof.data.discovery import symbol_name
from edgeproof.data.prices import Prices
from edgeproof.data.quality.feed_checks import FeedChecks
from edgeproof.data.series.corporate_actions import split_shown
from edgeproof.data.tables.contract_ids import FUTURE, root_of
from edgeproof.data.tables.layouts import ASK_OHLC, OHLC
from edgeproof.errors import InputError
from edgeproof.live.feed.options import FeedOptions
from edgeproof.live.feed.reader import FeedReader, names_of
from edgeproof.market.instrument import Instrument
from edgeproof.market.quotes import Columns, columns_of
from edgeproof.market.units import DAY
from edgeproof.market.zones import format_time

_PRICES = ("bid", "ask", "price", *OHLC, *ASK_OHLC)
_LASTING = ("spread", "contract")
"""These columns stay as they were until a line says otherwise."""
_FIRST_ROWS = 4


class Feed:
    """A feed carries on a series whose last rows are `tail`.

    `complain` hears of each line that is skipped.
    """

    def __init__(
        self,
        prices: Prices,
        tail: pl.DataFrame,
        complain: Callable[[str], None],
        portfolio: Sequence[Instrument] = (),
        reading: FeedOptions | None = None,
    ) -> None:
        """`prices` is the study's data, and `reading` says where the feed differs from it."""
        instrument = prices.instrument
        self._portfolio = portfolio or [instrument]
        self._instrument = instrument
        self._options = prices.options
        self._complain = complain
        self.required = ["time", *(name for name in _PRICES if name in tail)]
        optional = [name for name in ("volume", *_LASTING) if name in tail]
        self._reader, self._row_reader = (
            FeedReader(
                prices, tail, reading or FeedOptions(), self.required[1:], optional, complain
            )
            for _ in range(2)
        )
        self._row_names: list[str] = []
        self._lasting = {name: tail[name][-1] for name in _LASTING if name in tail}
        self._contract = self._lasting.get("contract")
        self._latest = int(tail["time"].to_physical()[-1])
        last = tail.filter(pl.col("time").to_physical() == self._latest)
        self._known = set(last.select(self.required[1:]).iter_rows())
        self._history_ends = self._latest
        self._price = "close" if "close" in tail else self.required[1]
        self._checks = FeedChecks(instrument, tail, self._price)
        self._level = tail[self._price][-1]
        self._held: pl.DataFrame | None = None
        self._owed: dict[int, float] = {}
        """Dividends by time, until a row at or after that time is used."""
        self._stopped: InputError | None = None
        self._first_times = np.empty(0, np.int64)
        self._offered = 0
        self._readable = 0
        self.skipped_times: list[int] = []
        """The times of its lines that were skipped for their prices, until they are taken."""
        self._has_strangers = False
        self._has_members = False

    def begin(self) -> None:
        """Begin a new stream, which has a header of its own."""
        self._reader.begin()

    def text(self, lines: Sequence[str]) -> Columns | None:
        """Give the sound rows among the stream's next lines, or None if there are none."""
        return self._sound(self._reader, lines)

    def quotes(self, quotes: Sequence[Mapping[str, object]]) -> Columns | None:
        """Read rows that are given by the same column names."""
        values = quotes[0]
        if absent := set(self.required) - set(values):
            raise InputError(
                f"{self._instrument.name} needs {', '.join(sorted(absent))} in each quote."
            )
        if self._row_names != list(values):
            self._row_names = list(values)
            self._row_reader.begin(self._row_reader.lines - 1)
            self._row_reader.rows(["\t".join(values)])
        return self._sound(self._row_reader, [*map(_as_line, quotes)])

    def finish(self) -> Columns | None:
        """Give any last row that was waiting for another to bear out its time."""
        self._reader.check_has_header()
        if self._has_strangers and not self._has_members:
            raise InputError(
                f"No line of the feed was for {self._instrument.name}. Check its symbols."
            )
        if (self._offered or self._reader.skipped) and not self._readable:
            raise InputError(
                f"No line of the feed could be read for {self._instrument.name}. Write times like "
                "2024-01-31 17:00:00 and prices as decimals."
            )
        held = self._held
        self._held = None
        return None if held is None else self._accept(self._believed(held, final=True))

    def _skip(self, rows: pl.DataFrame, bad: Flags, why: str) -> pl.DataFrame:
        if not bad.any():
            return rows
        for line in rows["row"].filter(bad):
            self._complain(f"Skipped line {line}: {why}.")
        return rows.filter(~bad)

    def _skip_for_price(self, rows: pl.DataFrame, bad: Flags, why: str) -> pl.DataFrame:
        if bad.any():
            self.skipped_times += rows["time"].filter(bad).to_list()
        return self._skip(rows, bad, why)

    def _sound(self, reader: FeedReader, lines: Sequence[str]) -> Columns | None:
        if self._stopped:
            raise self._stopped
        if (cells := reader.rows(lines)) is None:
            return None
        if "symbol" in cells:
            cells = self._own_rows(cells).drop("symbol")
        elif len(self._portfolio) > 1 and not reader.has_a_column_for_each:
            raise InputError("A portfolio's feed needs a symbol column, to say whose each row is.")
        rows = self._skip(cells, cells["time"].is_null().to_numpy(), "its time cannot be read")
        rows = reader.placed_in_time(rows)
        rows = self._with_events_kept(rows)
        prices = rows.select(self.required[1:]).to_numpy()
        floor = -np.inf if self._instrument.is_yield else 0
        usable = (np.isfinite(prices) & (prices > floor)).all(axis=1)
        rows = self._skip_for_price(
            rows, ~usable, "a price is missing, unreadable, or not above zero"
        )
        self._offered += len(cells)
        self._readable += len(rows)
        for bid, ask in (("bid", "ask"), ("open", "ask_open"), ("close", "ask_close")):
            if ask in rows:
                rows = self._skip_for_price(
                    rows, (rows[bid] > rows[ask]).to_numpy(), "the bid is above the ask"
                )
        if rows.is_empty():
            return None
        self._check_time_runs_forward(rows["time"].to_numpy())
        self._checks.check_bar_length(rows["time"].to_numpy())
        if self._held is not None:
            rows = pl.concat([self._held, rows], how="diagonal")
            self._held = None
        return self._accept(self._believed(rows, final=False))

    def _check_time_runs_forward(self, times: Ints) -> None:
        """Refuse a feed that has its newest line first, where all the rest would be late."""
        self._first_times = np.append(self._first_times, times[:_FIRST_ROWS])[:_FIRST_ROWS]
        if len(self._first_times) == _FIRST_ROWS and (np.diff(self._first_times) < 0).all():
            raise InputError(
                f"The feed of {self._instrument.name} runs backwards in time. Send its oldest "
                "line first."
            )

    def _with_events_kept(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep each dividend and new contract, even if its line is skipped.

        Prices go on in the history's shares.
        """
        if "split" in rows:
            self._take_splits(rows)
            rows = rows.drop("split")
        rows = self._in_the_first_shares(rows)
        new = pl.col("time") > self._latest
        if "dividend" in rows:
            paid = rows.filter(new, pl.col("dividend").is_finite(), pl.col("dividend") != 0)
            self._owed |= dict(paid.select("time", "dividend").iter_rows())
        if "contract" in rows and len(rows):
            named = pl.when(pl.col("time") >= self._latest).then(
                pl.col("contract").replace("", None)
            )
            rows = rows.with_columns(named.forward_fill().fill_null(self._contract))
            self._contract = rows["contract"][-1]
        return rows

    def _in_the_first_shares(self, rows: pl.DataFrame) -> pl.DataFrame:
        instrument = self._instrument
        if not instrument.splits:
            return rows
        middles = rows["time"].to_numpy() + min(instrument.bar_length or 0, DAY) // 2
        factors = pl.Series(np.asarray(instrument.split_factors(middles)))
        amounts = [name for name in (*_PRICES, "spread", "dividend") if name in rows]
        return rows.with_columns((pl.col(amounts) * factors).round(12))

    def _take_splits(self, rows: pl.DataFrame) -> None:
        """Follow each new split that a bar tells of, if its price bears that out."""
        instrument = self._instrument
        for place in rows["split"].is_not_null().arg_true():
            bar = rows.row(place, named=True)
            if bar["time"] <= max([self._latest, *(time for time, _ in instrument.splits)]):
                continue
            earlier = self._in_the_first_shares(rows[:place])[self._price].drop_nulls()
            before = (earlier[-1] if len(earlier) else self._level) / instrument.split_factor
            fall = before / pl.lit(bar.get("open") or bar[self._price], pl.Float64)
            ratio = pl.select(split_shown(pl.lit(bar["split"]).log(), fall.log())).item()
            if instrument.kind != "bars" or ratio is None or not math.isfinite(ratio):
                self._stop(f"line {bar['row']}: it tells of a split that no bar's price shows")
            instrument.add_split(bar["time"], instrument.split_factor * round(ratio, 12))

    def _stop(self, where: str) -> NoReturn:
        """Stop for good at a split whose ratio is not certain."""
        remedy = (
            "Add the new bars to the study's data and run it again, with `jumps=splits` for a "
            "split that no column marks, or `jumps=moves` for a real move."
            if self._instrument.kind == "bars"
            else "Add the new rows to the study's data and run it again. If it is a split, first "
            "put the earlier prices in the new shares."
        )
        self._stopped = InputError(
            f"The feed of {self._instrument.name}, {where}. A split or a change of unit is no "
            f"return, so nothing more is decided. {remedy}"
        )
        raise self._stopped

    def _own_rows(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Keep this instrument's rows.

        The first instrument's feed tells of the rows that belong to none.
        """

        def rows_of(instruments: Sequence[Instrument]) -> Flags:
            names = {name for instrument in instruments for name in names_of(instrument)}
            roots = {instrument.name for instrument in instruments if instrument.has_contracts}
            symbols = cells["symbol"].drop_nulls().unique()
            wanted = [s for s in symbols if symbol_name(s) in names or root_of(s) in roots]
            return cells["symbol"].is_in(wanted).fill_null(False).to_numpy()

        if self._instrument == self._portfolio[0]:
            names = " or ".join(
                instrument.name for instrument in self._portfolio[:3]
            ) + " or the others" * (len(self._portfolio) > 3)
            is_stranger = ~rows_of(self._portfolio)
            self._skip(cells, is_stranger, f"it is not for {names}")
            self._has_strangers |= bool(is_stranger.any())
            self._has_members |= not is_stranger.all()
        if self._instrument.has_contracts and "contract" not in cells:
            symbol = pl.col("symbol")
            is_code = symbol.str.extract(FUTURE) == self._instrument.name
            cells = cells.with_columns(contract=pl.when(is_code).then(symbol))
        return cells.filter(rows_of([self._instrument]))

    def _believed(self, rows: pl.DataFrame, *, final: bool) -> pl.DataFrame:
        """A row that leaps ahead in time or in price waits for the next to bear it out.

        A bar is judged by its close. Its high and low count as they do in a run, unless absurd.
        """
        time: Ints = rows["time"].to_numpy()
        prices = rows.select(self.required[1:]).to_numpy()
        closes = rows[self._price].to_numpy()
        opens = rows["open"].to_numpy() if "open" in rows else closes
        lasts = rows.select("^(ask_)?close$").to_numpy() if "close" in rows else prices
        checks = self._checks
        least = (self._instrument.bar_length or 0) * 3 // 4
        before = np.append(self._latest, time[:-1])
        leaps = checks.leaps(before, time)
        levels = np.append(self._level, closes[:-1])
        wild = checks.wild(levels, lasts) | checks.misprinted(levels, closes, prices)
        if (
            time[0] > self._history_ends
            and (time - before).min() >= least
            and not (leaps | wild).any()
        ):
            return rows
        late, wild = np.zeros((2, len(time)), dtype=bool)
        reasons = {}
        latest = self._latest
        level = self._level
        last = len(time) - 1
        for index, now in enumerate(time.tolist()):
            late[index] = now < latest + least or (
                now == self._history_ends and tuple(prices[index]) in self._known
            )
            if late[index]:
                since = format_time(latest, zoned=self._instrument.zoned)
                reasons[index] = f"it is late, or out of order (the feed had reached {since})"
                continue
            row = slice(index, index + 1)
            leap = checks.leaps(np.array([latest]), time[row])[0]
            jump = checks.wild(np.array([level]), lasts[row])[0]
            if (leap or jump) and index == last and not final:
                self._held = rows[last:]
                rows = rows[:last]
                late = late[:last]
                wild = wild[:last]
            elif leap and index < last and latest <= time[index + 1] < now:
                late[index] = True
                reasons[index] = "it is out of order, far ahead of the lines on either side"
            elif checks.misprinted(np.array([level]), closes[row], prices[row])[0] or (
                jump
                and (
                    index == last
                    or not _bears_out([opens[index + 1], closes[index + 1]], closes[index], level)
                    or abs(closes[index] - level) < np.abs(lasts[index] - level).max() / 4
                )
            ):
                wild[index] = True
            else:
                latest = now
                level = closes[index]
        for index, why in reasons.items():
            self._complain(f"Skipped line {rows['row'][index]}: {why}.")
        why = "its price is far from the last, and no later line bears it out"
        return self._skip_for_price(rows.filter(~late), wild[~late], why)

    def _accept(self, rows: pl.DataFrame) -> Columns | None:
        if rows.is_empty():
            return None
        times = np.append(self._latest, rows["time"].to_numpy())
        prices = np.append(self._level, rows[self._price].to_numpy())
        if self._options.jumps != "moves" and (
            jump := self._checks.split_among(rows, times, prices, self._lasting.get("contract"))
        ):
            self._stop(jump)
        self._checks.note_moves(prices)
        self._latest = rows["time"][-1]
        self._level = rows[self._price][-1]
        for name, last in self._lasting.items():
            given = rows[name] if name in rows else pl.Series([None] * len(rows), dtype=pl.Float64)
            given = (
                given.cast(pl.String).replace("", None)
                if name == "contract"
                else given.fill_nan(None).abs()
            )
            rows = rows.with_columns(given.forward_fill().fill_null(last).alias(name))
            self._lasting[name] = rows[name][-1]
        if session := self._options.session:
            instrument = self._instrument
            rows = rows.filter(
                session.holds(rows["time"].to_numpy(), instrument.bar_length or 0, instrument.zone)
            )
        if rows.is_empty():
            return None
        if "dividend" in rows or self._owed:
            paid = np.zeros(len(rows))
            for time in [time for time in self._owed if time <= rows["time"][-1]]:
                paid[rows["time"].search_sorted(time)] += self._owed.pop(time)
            rows = rows.with_columns(dividend=paid)
        return columns_of(rows.drop("row"))


def _as_line(quote: Mapping[str, object]) -> str:
    cells = ["" if value is None else " ".join(str(value).split()) for value in quote.values()]
    return "\t".join(cells)


def _bears_out(later: Sequence[float], price: float, before: float) -> bool:
    """Tell whether any later price is nearer to a doubtful one than to the price before that."""
    return any(abs(value - price) < abs(value - before) for value in later)
