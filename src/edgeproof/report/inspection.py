"""What an inspection found, for a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from edgeproof.market.quality.findings import Findings
from edgeproof.report.terminal import table, text

_SHOWN = 3


def inspection_view(found: Findings) -> RenderableType:
    parts: list[RenderableType] = []
    for one in found.get("series", [found]):
        facts = Table.grid(padding=(0, 2))
        facts.add_column(no_wrap=True, style="dim")
        facts.add_column(overflow="fold")
        for name, lines in (*_what_was_read(one), *_faults(one)):
            if lines:
                facts.add_row(name, text("\n".join(lines)))
        parts += [text("\n" * bool(parts) + one["instrument"], "bold"), facts]
        if one.get("spread_by_hour"):
            parts += _spreads(one)
    return Group(*parts)


def _time(iso: str) -> str:
    return iso.replace("T", " ").replace("+00:00", " UTC")


def _span(found: Findings) -> str:
    return f"{_time(found['start'])} to {_time(found['end'])}"


def _length(seconds: int) -> str:
    for unit, size in (("days", 86400), ("hours", 3600)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds / 60:.0f} minutes"


def _count(count: int) -> str:
    return f"{count:,}" if count else "none"


def _column(example: Findings) -> str:
    return f" in {example['column']}" if example["column"] else ""


def _what_was_read(one: Findings) -> Iterator[tuple[str, list[str]]]:
    yield "Kind", [one["kind"] + (f" of {one['bar_length']}" if one.get("bar_length") else "")]
    yield "Rows", [f"{one['rows']:,}"]
    yield "Times", [_span(one) if one["start"] else "undated"]
    check = one.get("zone_check")
    yield "Zone", [one["zone"] or "unknown", *([check["message"]] if check else [])]
    yield "Pip", [f"{one['pip']:g}"] if one.get("pip") else []
    yield "Read as", one["how"]
    yield "Set aside", one["set_aside"]


def _faults(one: Findings) -> Iterator[tuple[str, list[str]]]:
    if "customer_cost" in one:
        yield "Cost", [one["customer_cost"]]
    if gaps := one["gaps"]:
        hours = f" ({', '.join(gaps['closed_hours'])} on the data's clock)" * bool(
            gaps["closed_hours"]
        )
        usual = f"weekends: {gaps['weekends']:,}; daily closes: {gaps['daily_closes']:,}{hours}"
        yield "Usual gaps", [usual]
        longest = [f"{_length(gap['seconds'])}, {_span(gap)}" for gap in gaps["longest"][:_SHOWN]]
        least = f" of {_length(gaps['shortest_hole_seconds'])} or more"
        yield "Holes", [_count(gaps["holes"]) + least, *longest]
    if missing := one.get("missing_values"):
        worst = sorted(missing["by_column"].items(), key=lambda item: -item[1])[:_SHOWN]
        yield "Missing values", [_count(missing["count"]), *(f"{n:,} in {c}" for c, n in worst)]
    yield "Duplicates", [_count(one["duplicates"])]
    if shared := one.get("shared_stamps"):
        yield "Shared stamps", [f"{shared:,} with the time of the row before, all kept"]
    if one.get("crossed_quotes") is not None:
        yield "Crossed quotes", [_count(one["crossed_quotes"])]
    if bars := one.get("inconsistent_bars"):
        yield "Inconsistent bars", [_count(bars["count"]), *map(_time, bars["first"][:_SHOWN])]
    if stale := one["stale_runs"]:
        runs = [f"{run['rows']:,} rows{_column(run)}, {_span(run)}" for run in stale["longest"]]
        yield "Stale runs", [_count(stale["count"]), *runs[:_SHOWN]]
    if spikes := one["spikes"]:
        jumps = [f"{s['jump']:+g}{_column(s)} at {_time(s['time'])}" for s in spikes["largest"]]
        yield "Spikes", [_count(spikes["count"]), *jumps[:_SHOWN]]
    if (wild := one.get("wild_prints")) is not None:
        yield "Wild prints", [_count(wild) + " never confirmed, which a study skips" * bool(wild)]


def _spreads(one: Findings) -> list[RenderableType]:
    unit, style = (one["pip"], ",.2f") if one["pip"] else (1, ".4g")
    rows = (
        [
            f"{hour['hour']:02}:00",
            f"{hour['rows']:,}",
            *(format(hour[key] / unit, style) for key in ("mean", "widest")),
        ]
        for hour in one["spread_by_hour"]
    )
    title = f"\nSpread by hour on the data's clock, in {'pips' if one['pip'] else 'price'}"
    return [text(title), table(["Hour"], ["Rows", "Mean", "Widest"], rows)]
