"""Curves and vol surfaces: many values for each date."""

from collections.abc import Iterator, Sequence

import polars as pl

from edgeproof.data.files.headers import plain
from edgeproof.data.files.text import RawTable
from edgeproof.data.series.merging import merged, whole
from edgeproof.data.tables.layouts import VOLS
from edgeproof.data.tables.numbers import NumberReader, is_missing
from edgeproof.data.tables.row_counts import RowCounts
from edgeproof.data.tables.shapes import filled_cells
from edgeproof.data.tables.table import Table
from edgeproof.errors import InputError
from edgeproof.market.tenors import spell_tenor, swaption_in, tenor_in, tenor_years
from edgeproof.market.zones import Zone
from edgeproof.settings.reading import ReadOptions

_GRID = ("time", "expiry_months", "tenor_years", "strike_offset_bp")
_STYLES = {"normal_vol_bp": "normal", "black_vol_pct": "lognormal"}


class TermStructure:
    """`frame` holds it all.

    `row_counts` counts the rows set aside, and `how` says how it was read.
    """

    kind: str

    def __init__(
        self,
        name: str,
        rows: pl.DataFrame,
        zone: Zone | None,
        row_counts: RowCounts,
        how: list[str],
    ) -> None:
        self.name, self.zone, self.row_counts, self.how = name, zone, row_counts, how
        self.frame = rows.with_columns(
            pl.col("time").cast(pl.Datetime("ns", "UTC" if zone else None))
        )

    def pieces(self) -> Iterator[pl.DataFrame]:
        yield self.frame

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {len(self):,} rows>"


class Curves(TermStructure):
    """`time`, then a column of rates for each tenor, such as `3m` and `10y`. Missing is null.

    `compounding` is `par` or `zero` where the vendor or a column `curve_type` says; or else None.
    """

    kind = "curve"

    def __init__(self, name: str, tables: Sequence[Table]) -> None:
        row_counts = RowCounts()
        parts = [(table, whole(table, None, row_counts)) for table in tables]
        by_tenors = dict.fromkeys(frozenset(table.symbols) for table in tables)
        tenors = sorted(frozenset().union(*by_tenors), key=tenor_years)
        side_by_side = sum(map(len, by_tenors)) == len(tenors)
        groups = [[p for p in parts if frozenset(p[0].symbols) == key] for key in by_tenors]
        rows, *others = (
            merged(group, row_counts) for group in (groups if side_by_side else [parts])
        )
        for other in others:
            rows = rows.join(other, "time", "full", coalesce=True)
        rows = rows.sort("time").select(
            "time", pl.when(pl.col(tenors).is_finite()).then(pl.col(tenors))
        )
        if not sum(rows[tenor].count() for tenor in tenors):
            raise InputError(f"{tables[0].label} has dates but no rates.")
        super().__init__(name, rows, tables[0].zone, row_counts, [table.how for table in tables])
        self.tenors, self.compounding = tenors, _compounding(tables[0])

    def plain(self) -> pl.DataFrame:
        """As `convert` writes it. Rates that say nothing are taken to be par rates."""
        return (
            self.frame.with_columns(curve_type=pl.lit("zero"))
            if self.compounding == "zero"
            else self.frame
        )


def _compounding(table: Table) -> str | None:
    if table.options.curve_type:
        return table.options.curve_type
    for cells, name in zip(table.sheet.sample, table.sheet.names, strict=True):
        said = set(filled_cells(cells).str.to_lowercase()) if plain(name) == "curvetype" else None
        if said in ({"par"}, {"zero"}):
            return str(said.pop())
    return table.profile.compounding


class Vols(TermStructure):
    """Swaption vols as quoted: `time`, `expiry_months`, `tenor_years`, `strike_offset_bp`, `vol`.

    `style` is `normal` (in basis points) or `lognormal` (in percent) where the file says, and
    otherwise None. `forward_pct` is there if the file has it. A matrix has no `time`.
    """

    kind = "vols"
    style: str | None = None

    @classmethod
    def of_tables(cls, name: str, tables: Sequence[Table]) -> "Vols":
        row_counts = RowCounts()
        found = [_long(table, whole(table, None, row_counts), row_counts) for table in tables]
        styles = {style for _, own in found for style in own}
        if len(styles) > 1:
            raise InputError(f"{name} mixes normal and lognormal vols. Give one kind at a time.")
        rows = merged(
            [(t, frame) for t, (frame, _) in zip(tables, found, strict=True)], row_counts, _GRID
        )
        vols = cls(name, rows, tables[0].zone, row_counts, [table.how for table in tables])
        vols.style = next(iter(styles))
        return vols

    @classmethod
    def of_matrix(cls, name: str, sheet: RawTable, options: ReadOptions) -> "Vols":
        """Expiries down one column, and tenors across the header."""
        tenors = {str(i): tenor_in(text) for i, text in enumerate(sheet.names) if tenor_in(text)}
        down = _expiry_column(sheet)
        cells = pl.concat(sheet.pieces([down, *tenors], ())).with_columns(
            pl.col(down, *tenors).cast(pl.String)
        )
        cells = cells.unpivot(list(tenors), index=["row", down]).filter(
            ~is_missing(cells.unpivot(list(tenors))["value"])
        )
        numbers = NumberReader(sheet.label, cells["value"], options.decimal, sheet.separator)
        rows = cells.select(
            "row",
            time=pl.lit(None, pl.Int64),
            expiry_months=(12 * _years(cells[down])).round(6),
            tenor_years=_years(cells["variable"].replace_strict(tenors)),
            strike_offset_bp=0.0,
            vol=numbers.read(cells["value"]),
        )
        if len(bad := rows.filter(pl.any_horizontal(pl.col("vol", "expiry_months").is_null()))):
            raise InputError(
                f"{sheet.label}, row {bad['row'][0]}: cannot read an expiry and its vols."
            )
        how = [
            f"{sheet.label}, read as a matrix of vols with no date: expiries down, tenors across."
        ]
        return cls(name, rows.drop("row").sort(_GRID), None, RowCounts(), how)

    def plain(self) -> pl.DataFrame:
        """For a file: with the vols' column named for their style, or as the matrix it was."""
        if self.frame["time"].is_null().all():
            spelt = self.frame.select(
                "vol",
                expiry=pl.col("expiry_months").map_elements(spell_tenor, pl.String),
                tenor=(12 * pl.col("tenor_years")).map_elements(spell_tenor, pl.String),
            )
            return spelt.pivot("tenor", index="expiry", values="vol", aggregate_function="first")
        named = next((column for column, style in _STYLES.items() if style == self.style), "vol")
        return self.frame.rename({"vol": named})


def _expiry_column(sheet: RawTable) -> str:
    return next((str(i) for i, name in enumerate(sheet.names) if not tenor_in(name)), "0")


def is_vol_matrix(sheet: RawTable) -> bool:
    if sum(bool(tenor_in(name)) for name in sheet.names) < 2:
        return False
    labels = filled_cells(sheet.sample[_expiry_column(sheet)])
    return 2 * sum(bool(tenor_in(text)) for text in labels) > len(labels)


def _years(names: pl.Series) -> pl.Series:
    spelt = {name: tenor_in(name) for name in names.drop_nulls().unique()}
    years = {name: tenor_years(tenor) for name, tenor in spelt.items() if tenor}
    return names.replace_strict(years, default=None, return_dtype=pl.Float64)


def _long(
    table: Table, rows: pl.DataFrame, row_counts: RowCounts
) -> tuple[pl.DataFrame, set[str | None]]:
    """A row for each quote, and the styles of quote that the table names."""
    styles: set[str | None]
    if column := next((name for name in VOLS if name in rows), None):
        rows, styles = rows.rename({column: "vol"}), {_STYLES.get(column)}
        if "expiry_months" not in rows:
            rows = rows.with_columns(expiry_months=(12 * _years(rows["expiry"])).round(6))
        if "tenor_years" not in rows:
            rows = rows.with_columns(tenor_years=_years(rows["tenor"]))
    else:
        points = [
            (role, *(swaption_in(role.split(" ", 1)[1]) or ())) for role in table.layout.numbers
        ]
        grid = pl.DataFrame(points, ["variable", *_GRID[1:3], "style"], orient="row", strict=False)
        rows = rows.unpivot(index=["row", "time"], value_name="vol").join(grid, "variable")
        styles = set(grid["style"])
    if "strike_offset_bp" not in rows:
        rows = rows.with_columns(strike_offset_bp=0.0)
    extras = ["forward_pct"] * ("forward_pct" in rows)
    rows = rows.select("row", "time", pl.col(*_GRID[1:], "vol", *extras).cast(pl.Float64))
    rows = rows.filter(pl.col("vol").is_not_nan())
    unplaced = pl.any_horizontal(pl.col(_GRID[1:]).is_null(), pl.col(_GRID[1:3]) <= 0)
    rows = row_counts.drop(rows, unplaced, "no expiry or tenor, such as 3m or 5y", table.label)
    unusable = (pl.col("vol") <= 0) | pl.col("vol").is_infinite()
    rows = row_counts.drop(rows, unusable, "a vol is zero or negative", table.label)
    if rows.is_empty():
        raise InputError(
            f"{table.label} has no usable vols: "
            f"{'; '.join(row_counts.lines()) or 'all are missing'}."
        )
    return rows.sort(_GRID, maintain_order=True), styles
