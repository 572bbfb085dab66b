"""Tables of returns or of equity, with a column for each try; and a study's own returns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from edgeproof.arrays import Floats, Ints
from edgeproof.data.series.dated import DatedTable
from edgeproof.data.statements.columns import chosen_roles, role_by_name
from edgeproof.data.statements.options import StatementOptions, Values
from edgeproof.data.statements.records import ReturnSeries
from edgeproof.data.statements.tries import Tries, form_of, is_benchmark, listed, tries_among
from edgeproof.data.statements.vocabulary import meaning_of, position_side, words_in
from edgeproof.data.tables.shapes import filled_cells, holds_numbers, holds_times
from edgeproof.errors import InputError
from edgeproof.market.units import DAY, DAYS_PER_YEAR

MOST_TRIES = 5000
_FLOWS = ("deposit", "withdrawal")
_NO_VALUE = (-99.99, -999.0)
_CALMEST_PERCENT, _WILDEST_FRACTION, _WILDEST_PERCENT = 1.5, 0.6, 150.0
"""Yearly deviations of the numbers as they stand."""
_DEPOSIT_MOVES, _LEAST_DEPOSIT = 12, 0.03


def is_of_a_study(names: Sequence[str]) -> bool:
    return {"trial", "date", "net_return"} <= set(names)


def read_returns(table: DatedTable, options: StatementOptions) -> dict[str, ReturnSeries]:
    """By the name of each try."""
    if is_of_a_study(table.sheet.names):
        return _of_a_study(table, {name: at for at, name in table.names.items()})
    chosen = chosen_roles(table.label, table.sheet.names, options.reading.column)
    _keep_chosen_columns(table, chosen)
    roles = {table.sheet.names[place].strip(): role for place, role in chosen.items()}
    times, columns = _in_order(table)
    notes = []
    flows = _flows(table.label, columns, roles)
    if {"equity", "balance"} <= (lower := {name.lower(): name for name in columns}).keys():
        del columns[lower["balance"]]
        notes.append("Its balance leaves out open trades, so its equity is used instead.")
    if not columns or len(times) < 3:
        raise InputError(
            f"{table.label} needs a date, a column of returns or equity, and some rows."
        )
    for name, values in columns.items():
        if np.isinf(values).any():
            raise InputError(f"{table.label}: the column {name!r} has an infinite value. Mend it.")
        if np.isfinite(values).sum() < 2:
            raise InputError(f"{table.label}: the column {name!r} has under two values. Remove it.")
    gross = _gross_columns(columns)
    candidates = {name: values for name, values in columns.items() if name not in gross.values()}
    if "try" in roles.values():
        known = {name: values[np.isfinite(values)] for name, values in candidates.items()}
        tries = Tries({name: form_of(values, options.values) for name, values in known.items()}, {})
    else:
        _check_is_no_list_of_trades(table, list(columns))
        tries = tries_among(table.label, candidates, flows, options.values)
    as_returns = {name: columns[name] for name, form in tries.forms.items() if form == "returns"}
    needs_unit = as_returns and not options.any_unit
    unit = options.values or (_unit(table, times, as_returns) if needs_unit else None)

    def series_of(name: str, form: str) -> ReturnSeries:
        known = np.isfinite(columns[name])
        values = columns[name][known]
        if form == "factors":
            note = "Its values are read as one plus a return."
            return ReturnSeries(times[known], values - 1, values - 1, notes=[note])
        if form == "level":
            series = _of_equity(
                f"{table.label}, column {name!r}",
                times[known],
                values,
                np.diff(np.cumsum(flows)[known]),
                trust_jumps=options.reading.jumps == "moves",
            )
            if series.in_money and _is_in_percent(table, [name]):
                note = "Its values are read as a running return in percent."
                shares = series.net / 100
                return replace(series, net=shares, gross=shares, in_money=False, notes=[note])
            return replace(series, closed_only="balance" in name.lower())
        values = values / 100 if unit == "percent" else values
        note = f"Its values are read as {'fractions' if unit == 'fraction' else unit}."
        return ReturnSeries(times[known], values, values, in_money=unit == "money", notes=[note])

    if blanks := sum(int(np.isnan(columns[name]).sum()) for name in tries.forms):
        notes.append(f"{blanks:,} cells have no value, and are left out.")
    if tries.set_aside:
        reasons = listed([f"{name} ({why})" for name, why in tries.set_aside.items()])
        notes.append(f"These columns are no tries, and are not used: {reasons}.")
    results = {}
    for name, form in tries.forms.items():
        series = series_of(name, form)
        results[name] = replace(
            series,
            gross=series_of(gross[name], form).net if name in gross else series.gross,
            is_benchmark=len(tries.forms) > 1 and is_benchmark(name),
            notes=[*series.notes, *notes],
        )
    return results


def _keep_chosen_columns(table: DatedTable, chosen: dict[int, str]) -> None:
    """If the user names the tries, no other column is read."""
    kept = {"time", "date", "try", "ignore", *_FLOWS}
    if strange := set(chosen.values()) - kept:
        raise InputError(
            f"`column={strange.pop()}` is for a list of trades, and {table.label} has no column of "
            "profits. Name that too, as in `column=profit=NAME`."
        )
    if "try" in chosen.values():
        flows = [at for at, name in table.names.items() if role_by_name(name) in _FLOWS]
        table.leave_out(table.names.keys() - {*map(str, chosen), *flows, *table.time_columns})
    if len(table.names) > MOST_TRIES + 1:
        raise InputError(
            f"{table.label} has {len(table.names) - 1:,} columns, past the limit of {MOST_TRIES:,} "
            "trials in a run. Give the best of them, and the count of all with `tries`."
        )


def _in_order(table: DatedTable) -> tuple[Ints, dict[str, Floats]]:
    """The times, and each column of numbers with NaN for a blank."""
    dated = table.about.present
    times = table.about.values.drop_nulls().to_numpy()
    order = np.argsort(times, kind="stable")
    times = times[order]
    if (np.diff(times) == 0).any():
        twice = np.datetime64(int(times[1:][np.diff(times) == 0][0]), "ns").astype("datetime64[m]")
        raise InputError(
            f"{table.label} has {twice} twice. Give a row for each date, and a column for each "
            "try. If it is a list of trades, name its profits with `column=profit=NAME`."
        )
    columns = {name: values[dated][order] for name, values in table.numbers().items()}
    return times, {
        name: np.where(np.isin(values, _NO_VALUE), np.nan, values)
        for name, values in columns.items()
    }


def _flows(label: str, columns: dict[str, Floats], roles: dict[str, str]) -> Floats:
    """Takes the deposits and withdrawals out of `columns`. They are blank or zero on most rows."""
    flows = np.zeros(max(map(len, columns.values()), default=0))
    for name, values in list(columns.items()):
        amounts = np.nan_to_num(values)
        role = roles.get(name) or role_by_name(name)
        is_sparse = 2 * np.count_nonzero(amounts) <= len(amounts)
        if role in _FLOWS and (is_sparse or name in roles):
            flows += -np.abs(amounts) if role == "withdrawal" else amounts
            del columns[name]
        elif name not in roles and re.search("deposit|withdraw", name.lower()):
            raise InputError(
                f"{label}: its column {name!r} may hold deposits. Say which with "
                f"`column=deposit={name}`, `column=ignore={name}` or `column=try={name}`."
            )
    return flows


def _gross_columns(columns: dict[str, Floats]) -> dict[str, str]:
    """For each column of net results, the one that has the same before costs."""
    by_words = {words_in(name): name for name in columns}
    pairs = {}
    for words, name in by_words.items():
        if "gross" in words:
            as_net = tuple("net" if word == "gross" else word for word in words)
            bare = tuple(word for word in words if word != "gross")
            net = by_words.get(as_net) or by_words.get(bare)
            if net and np.array_equal(np.isnan(columns[net]), np.isnan(columns[name])):
                pairs[net] = name
    return pairs


def _check_is_no_list_of_trades(table: DatedTable, numbers: list[str]) -> None:
    """Beside its numbers, a list of trades has sides, symbols or a second time."""
    for at, name in table.names.items():
        cells = table.sheet.sample[at]
        if name in numbers or at in table.time_columns or not len(filled_cells(cells)):
            continue
        texts = filled_cells(cells).unique()
        meanings = filter(None, map(meaning_of, texts.head(20)))
        has_sides = any(map(position_side, meanings))
        is_full = len(filled_cells(cells)) == len(cells)
        varies = (is_full or len(numbers) > 1) and len(texts) > 1 and not holds_numbers(cells)
        if has_sides or varies or (holds_times(cells) and not holds_numbers(cells)):
            raise InputError(
                f"{table.label} may be a list of trades, as it has the column {name!r}. If so, "
                "name its profits with `column=profit=NAME`. If not, name each try with "
                f"`column=try=NAME`, or give `column=ignore={name}`. Its columns of numbers are "
                f"{listed(numbers)}."
            )


def _of_equity(
    label: str, times: Ints, levels: Floats, flows: Floats, *, trust_jumps: bool
) -> ReturnSeries:
    gains = np.diff(levels) - flows
    in_money = bool(levels.min() <= 0 or levels[0] < 5 * np.abs(gains).mean())  # a running profit
    returns = gains if in_money else gains / levels[:-1]
    sizes = np.abs(returns[returns != 0])
    if not (in_money or trust_jumps) and len(sizes):
        wild = np.abs(returns) > max(_DEPOSIT_MOVES * 1.48 * np.median(sizes), _LEAST_DEPOSIT)
        if wild.any():
            at = int(np.argmax(wild))
            day = np.datetime64(int(times[at + 1] // DAY), "D")
            raise InputError(
                f"{label} jumps by {returns[at]:.0%} on {day}, which may be a "
                f"{'deposit' if returns[at] > 0 else 'withdrawal'}. Add a column named deposit, "
                "with withdrawals below zero. If it came from trading, give `jumps=moves`."
            )
    notes = ["Its values are read as " + ("a running profit." if in_money else "equity.")]
    if flows.any():
        notes.append(f"{np.count_nonzero(flows)} deposits and withdrawals are no profit.")
    return ReturnSeries(times[1:], returns, returns, in_money, from_equity=True, notes=notes)


def _is_in_percent(table: DatedTable, columns: Collection[str]) -> bool:
    places = (at for at, name in table.names.items() if name in columns)
    first_rows = table.sheet.sample.select(places).head(3).rows()
    texts = [*columns, *(str(cell) for row in first_rows for cell in row)]
    return any(re.search(r"%|(?<![a-z])(percent|pct)(?!_change)", text.lower()) for text in texts)


def _unit(table: DatedTable, times: Ints, columns: dict[str, Floats]) -> Values:
    if _is_in_percent(table, columns):
        return "percent"
    if all(re.search(r"pnl|p&l|profit", name.lower()) for name in columns):
        return "money"
    rows_a_year = len(times) / max((times[-1] - times[0]) / DAY / DAYS_PER_YEAR, 1e-9)
    yearly = float(np.median([np.nanstd(values) for values in columns.values()]) * rows_a_year**0.5)
    if yearly <= _WILDEST_FRACTION:
        return "fraction"
    if _CALMEST_PERCENT <= yearly <= _WILDEST_PERCENT:
        return "percent"
    raise InputError(
        f"{table.label}: its returns have a yearly deviation of {yearly:.3g}, so their unit is "
        "unclear. Say which it is with `values=percent`, `values=fraction` or `values=money`."
    )


def _of_a_study(table: DatedTable, names: dict[str, str]) -> dict[str, ReturnSeries]:
    """As in returns.parquet. Of a swaption book, only the whole is a try."""
    texts = [name for name in ("trial", "instrument", "strategy") if name in names]
    numbers = names.keys() & {"net_return", "gross_return", "intraday_variance", "bets"}
    rows = pl.DataFrame(
        {name: table.cells[names[name]].cast(pl.String) for name in texts}
        | {name: table.column(names[name]) for name in numbers}
        | {"time": table.about.values},
        nan_to_null=True,
    ).drop_nulls(["time", "net_return"])
    if "bets" in rows and rows["bets"].count():
        rows = rows.drop_nulls("bets")
    tries = {}
    for (trial,), days in rows.sort("time").partition_by("trial", as_dict=True).items():
        first = days.row(0, named=True)
        name = " on ".join(filter(None, [first.get("strategy"), first.get("instrument")]))
        gross = days["gross_return" if "gross_return" in days else "net_return"]
        has_variance = first.get("intraday_variance") is not None
        tries[f"{name} ({trial})" if name else str(trial)] = ReturnSeries(
            days["time"].to_numpy(),
            days["net_return"].to_numpy(),
            gross.fill_null(days["net_return"]).to_numpy(),
            variance=days["intraday_variance"].to_numpy() if has_variance else None,
            bets=None if first.get("bets") is None else int(first["bets"]),
            is_benchmark=first.get("strategy") == "buy-and-hold",
        )
    return dict(sorted(tries.items()))
