"""Whether a list's profits are after its costs, by the best evidence that it has."""

from dataclasses import dataclass

import polars as pl

from edgeproof.data.statements.lists.accounts import (
    AS_SIGNED,
    GROSS,
    NET,
    READINGS,
    Reading,
    agreement_with,
    by_prices,
    slack_of,
)
from edgeproof.data.statements.lists.blocks import Block, Report
from edgeproof.data.statements.lists.totals import check_totals, net_totals
from edgeproof.errors import InputError


@dataclass(frozen=True)
class Settlement:
    reading: Reading
    shown_by: str | None
    """What settles it. None if nothing does."""
    checks: list[str]
    """The roles of the columns that its rows agree with, and `total` for a printed one."""
    opening: float
    """The balance before its first row, or 0 if it has none."""
    drift: float
    """How much more its own total is than the sum of its rounded rows."""


def settle(report: Report, block: Block, entries: pl.DataFrame, trades: pl.DataFrame) -> Settlement:
    """Stops unless the entries give every total that the list has. `block` is its main table."""
    readings = list(READINGS if block.profit_role else [GROSS])
    opening = drift = 0.0
    checks: list[str] = []
    booked = entries.filter(pl.col("kind") != "open")
    for role in ("balance", "running_profit", "equity") if block.profit_role else ():
        fewest = 1 if role == "running_profit" else 2  # which starts from nothing
        if booked[role].count() < fewest or role not in block.roles:
            continue
        name = block.name_of(role)
        if (agreement := agreement_with(block.label, name, role, booked)) is None:
            continue
        if role == "running_profit" and abs(agreement.opening) > 3 * slack_of(entries):
            raise InputError(
                f"{block.label}: its {name!r} starts from {agreement.opening:,.2f}, so earlier "
                f"trades are missing. Export them all, or to judge only these give "
                f"`column=ignore={name}`."
            )
        if not checks:
            readings = agreement.readings
            drift = agreement.drift + agreement.opening * (role == "running_profit")
            opening = agreement.opening * (role != "running_profit")
        checks.append(role)
    check_totals(report, entries)
    for total in net_totals(report):
        readings = _giving(block, readings, entries, total)
        checks.append("total")
    reading, shown_by = _settled(block, trades, readings, checks)
    return Settlement(reading, shown_by, checks, opening, drift)


def _giving(
    block: Block, readings: list[Reading], entries: pl.DataFrame, total: float
) -> list[Reading]:
    """The readings under which the rows give the list's own total, with its other costs or not."""
    rows = entries.filter(pl.col("kind").is_in(["trade", "fill", "cost"]))
    slack = slack_of(entries) * (len(rows) + 1)
    errors = {
        reading: min(
            abs(some.select(reading.net.sum()).item() - total)
            for some in (rows, rows.filter(pl.col("kind") != "cost"))
        )
        for reading in readings
    }
    if min(errors.values()) > slack:
        raise InputError(
            f"{block.label}: its rows add up to {rows.select(readings[0].net.sum()).item():,.2f}, "
            f"but its own total is {total:,.2f}. Rows may be missing or edited: save it again."
        )
    return [reading for reading in readings if errors[reading] <= min(errors.values()) + 0.01]


def _settled(
    block: Block, trades: pl.DataFrame, readings: list[Reading], checks: list[str]
) -> tuple[Reading, str | None]:
    """How its costs are to be read, and what shows that. With no evidence they are taken off."""
    role = block.profit_role
    is_net = block.vendor.is_net if role == "profit" else role == "net_profit"
    usual = NET if is_net else GROSS
    if role is None:
        return GROSS, "prices"
    priced = by_prices(trades, AS_SIGNED)
    if checks:
        # A running total may leave out the costs, just as the profits that it adds up do.
        if checks == ["running_profit"] and priced == GROSS and not is_net and NET in readings:
            return GROSS, "prices"
        shown = block.name_of(checks[0]) if checks[0] in block.roles else "total"
        return (usual if usual in readings else readings[0]), shown
    if priced is None or role == "net_profit":
        return usual, None if role == "profit" and block.vendor.is_net is None else "layout"
    return priced, "prices"


def note_on_costs(block: Block, settlement: Settlement, names: list[str]) -> str:
    costs = ", ".join(names)
    if settlement.shown_by is None:
        return (
            f"Nothing in it shows whether its profits are after its {costs}, so these are taken "
            f"off. If they are, give `column=net_profit={block.name_of('profit')}`."
        )
    when = {NET: "after", GROSS: "before"}.get(settlement.reading, "before some of")
    return f"By its {settlement.shown_by}, its profits are {when} its {costs}."
