"""The paper's Table 6 and its figures of results, and our verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter

import numpy as np
import polars as pl

from edgeproof.arrays import Floats
from edgeproof.data.discovery import read_series
from edgeproof.data.sources import DataSource, named_sources
from edgeproof.data.term_structures import Curves, Vols
from edgeproof.errors import InputError
from edgeproof.rates.spread_features import payoff_profile
from edgeproof.rates.spreads import CalendarSpread
from edgeproof.replication.document import (
    Bars,
    Block,
    Curve,
    Document,
    Heading,
    Heatmap,
    Lines,
    Paragraph,
    Table,
)
from edgeproof.replication.markets import notes_on_data, times_of
from edgeproof.replication.settings import Request
from edgeproof.replication.swaptions import printed, protocol
from edgeproof.replication.swaptions.protocol import Readings, Record, Records
from edgeproof.replication.wording import UNDEFINED, listing, mean_of, number, span
from edgeproof.replication.workspace import Trial, Workspace, verdict_of, verdicts
from edgeproof.stats.friedman import RankComparison, compare_ranks
from edgeproof.strategies.swaption_signals import BASELINES, Z_RULES
from edgeproof.study.swaptions.histories import Histories, load_histories
from edgeproof.study.swaptions.settings import SwaptionData

_HISTOGRAM_BINS = 20


def replicate(request: Request, work: Workspace) -> Document:
    options = request.options
    learners = request.models(printed.MODELS)
    work.say("Reading the vols and the curves")
    data, on_papers_dates = _data(request)
    settings = {"trades": options.trades or None, "holding": options.holding, "seed": options.seed}
    given: dict[str, object] = {key: value for key, value in settings.items() if value is not None}
    given |= data | request.pricing
    inputs = SwaptionData.check(given)
    histories = load_histories(inputs, work.progress)
    run = {"out": work.study_folder, "jobs": work.jobs, "progress": work.progress}
    study = work.noted(work.product.swaptions(models=learners, **run, **given))
    books = {trial["strategy"]: trial for trial in study.trials if trial["instrument"] == "book"}
    models = [model for model in (*learners, *BASELINES) if not books[model]["error"]]
    holding = inputs.settings.holding
    readings = protocol.readings(histories, study, models, holding, options.seed, work)
    lead = models[0]

    return Document(
        title="Swaption recommender",
        claim="Lasso ranks first, and earns 10% to 20% a year",
        by_its_protocol=_headline(readings, lead),
        by_our_rules=verdicts(books.values()),
        blocks=[
            *_introduction(request, histories, inputs, on_papers_dates, len(learners)),
            *_figure_2(histories),
            *_heatmaps(readings, "Figure 4: average return, %", _return_in_percent),
            *_heatmaps(readings, "Figure 5: information ratio", attrgetter("information_ratio")),
            *_tables_6(readings, books, histories),
            _by_chance(readings, lead),
            *_lead_model(readings, lead),
            *_figure_8(readings, histories.features, lead),
            Heading("Our verdict"),
            *_our_figures(books, models, histories),
        ],
    )


def _data(request: Request) -> tuple[dict[str, object], bool]:
    """`vols` and `curves`, told apart by what they hold, and whether they are the paper's dates."""
    sources: dict[str, list[DataSource]] = {"vols": [], "curves": []}
    for named in named_sources(request.data, request.reading):
        for source in named.data_sources:
            held = read_series(source, request.reading)
            if len(held) != 1 or not isinstance(held[0], Vols | Curves):
                kinds = listing(sorted({series.kind for series in held}))
                raise InputError(
                    f"{held[0].name} holds {kinds}, and this paper takes files of swaption vols "
                    "and files of yield curves. Leave it out."
                )
            sources["vols" if isinstance(held[0], Vols) else "curves"].append(source)
    for kind, files in sources.items():
        if not files:
            raise InputError(
                f"The data holds no {kind}. This paper needs a little over four years of both "
                "swaption vols and yield curves, as in: edgeproof replicate swaptions vols.csv "
                "curves.csv."
            )
    (vols,) = read_series({"vols": sources["vols"]}, request.reading)
    (curves,) = read_series({"curves": sources["curves"]}, request.reading)
    assert isinstance(vols, Vols)
    dated = [times_of(series.frame.drop_nulls("time")) for series in (vols, curves)]
    dates = printed.DATES
    covered = all(len(times) and dates.covered_by(times.min(), times.max()) for times in dated)
    if not covered or "as_of" in request.pricing:
        return dict(sources), False
    inside = pl.col("time").cast(pl.Int64).is_between(dates.begins, dates.ends, closed="left")
    return {"vols": vols.plain().filter(inside), "curves": sources["curves"]}, True


def _mean(records: Mapping[str, Record], measure: str) -> float:
    return mean_of(map(attrgetter(measure), records.values()))


def _has_traded(by_trade: Mapping[str, Record]) -> bool:
    """Whether a model made any call whose outcome is known."""
    return any(record.signals.any() for record in by_trade.values())


def _headline(readings: Readings, lead: str) -> str:
    opened, closed = readings.with_open[lead], readings.without_open[lead]
    if not _has_traded(opened):
        return f"The history is too short for `{lead}` to finish a trade"
    with_open = _mean(opened, "mean_return")
    earned = f"`{lead}` earns {with_open:.1%} a trade if it trains on open trades"
    if not _has_traded(closed):
        return f"{earned}. If not, the history is too short for it to finish one"
    return f"{earned}, and {_mean(closed, 'mean_return'):.1%} if not"


def _return_in_percent(record: Record) -> float:
    return 100 * record.mean_return


def _introduction(
    request: Request,
    histories: Histories,
    inputs: SwaptionData,
    on_papers_dates: bool,
    learners: int,
) -> Iterator[Block]:
    yield Paragraph(
        "On 35 EUR calendar spreads from 2006 to 2016, lasso has the best mean rank by information "
        "ratio, of 11 models and 4 baselines (Table 6). From its third year it mostly earns 10% to "
        "20% a year. The paper's values here are those that its text quotes, and the rest are n/a. "
        "Figures 1 and 3 and Tables 2, 3 and 5 describe the method, and hold no result.",
        "Claim.",
    )
    dates = pl.concat(history.rows["date"] for history in histories.trades.values())
    how = "The data is not cut to the paper's period. The first fit comes as soon as it can."
    rows = [
        ["Trades", "35, in EUR", f"{len(histories.trades)}: {listing(histories.trades)}"],
        ["Period", str(printed.DATES), f"{dates.min()!s} to {dates.max()!s}"],
        ["Holding period", "1 year", f"{inputs.settings.holding_days} days"],
        ["Models", "11, and 4 baselines", f"{learners}, and {len(BASELINES)} baselines"],
    ]
    note = "These are the paper's dates." if on_papers_dates else how
    yield Table("Tables 1 and 4: the trades", ["Detail", "Paper", "Ours"], rows, note)
    yield from notes_on_data(request, "How the trades were priced", histories.notes)
    yield Paragraph(
        "Weekly trades, dealt at the model prices that gave the signal, with costs on net vega. "
        "Returns are clipped at their 95% quantile, and by us at 5% too. The signal is the "
        "forecast times the model's track record, even where that is negative. The paper does not "
        "say that its rolling split leaves out trades that are still open, so we run it both ways. "
        "With open trades, a model learns last week's return long before anyone could know it, "
        "and its scoring starts a holding period sooner. Without them, the forecasts are those of "
        "our own study, which clips returns within each fit. The slower models are refitted every "
        "4 or 13 weeks, where the paper refits weekly.",
        "Its protocol.",
    )


def _figure_2(histories: Histories) -> Iterator[Block]:
    market = histories.market
    assert market is not None
    trade, history = next(iter(histories.trades.items()))
    priced = history.rows.drop_nulls("value")["date"].cast(pl.Int64)
    if len(priced):
        profile = payoff_profile(market, CalendarSpread.parse(trade), priced[-1])
        names = {"Vol up": "vol_up", "Vol as now": "value", "Vol down": "vol_down"}
        rates = profile["rate"].round(4).to_list()
        curves = {name: Curve(rates, profile[key].to_numpy()) for name, key in names.items()}
        title = f"Figure 2: the payoff of {trade} at its first expiry"
        yield Lines(title, curves, "forward swap rate, %", "bp of notional")


def _grid(records: Records, measure: Callable[[Record], float]) -> Floats:
    """Shape (trades, models)."""
    return np.array([list(map(measure, by_trade.values())) for by_trade in records.values()]).T


def _both_ways(readings: Readings) -> dict[str, Records]:
    return {"with open trades": readings.with_open, "without open trades": readings.without_open}


def _can_be_ranked(records: Records) -> bool:
    """The z-score rules trade from the start, so it takes a model that waits for its record."""
    return any(_has_traded(calls) for model, calls in records.items() if model not in Z_RULES)


def _heatmaps(
    readings: Readings, title: str, measure: Callable[[Record], float]
) -> Iterator[Block]:
    for way, records in _both_ways(readings).items():
        if _can_be_ranked(records):
            trades = list(readings.by_chance)
            yield Heatmap(f"{title}, {way}", list(records), trades, _grid(records, measure))


def _ranks(records: Records) -> RankComparison:
    return compare_ranks(_grid(records, attrgetter("information_ratio")))


def _tables_6(
    readings: Readings, books: Mapping[str, Trial], histories: Histories
) -> Iterator[Block]:
    for way, records in _both_ways(readings).items():
        if _can_be_ranked(records):
            yield _table_6(f"Table 6: ranks, {way}", records, books)
            continue
        yield Paragraph(
            "No model has finished a trade, as each first waits for a track record. The first fit "
            f"on closed trades is on {histories.start}, and the data ends on {histories.as_of}. "
            "Give three holding periods of data after that fit, which a verdict needs too.",
            f"Figures 4 and 5 and Table 6, {way}.",
        )


def _table_6(title: str, records: Records, books: Mapping[str, Trial]) -> Table:
    ranks = _ranks(records)
    models = list(records)
    rows = []
    for place in np.argsort(-ranks.mean_ranks, kind="stable"):
        model = models[place]
        rows.append(
            [
                f"`{model}`",
                printed.RANKS.get(model, UNDEFINED),
                number(printed.Z_SCORES.get(model)),
                number(ranks.mean_ranks[place]),
                number(ranks.z[place]),
                *(number(p_values[place], ".4f") for p_values in (ranks.p_values, ranks.holm)),
                number(_mean(records[model], "correlation"), "+.2f"),
                number(_mean(records[model], "mean_return"), "+.1%"),
                number(_mean(records[model], "information_ratio")),
                verdict_of(books[model]),
            ]
        )
    columns = ["Model", "Paper's rank", "Paper's z", "Our rank", "Our z", "p-value", "Holm's p"]
    columns += ["Correlation", "Return", "Information ratio", "Verdict"]
    note = (
        f"Worst first, as in the paper. By chance every rank would be {(len(models) + 1) / 2:g}. "
        f"Friedman's statistic is {number(ranks.friedman)}, and the paper's {printed.FRIEDMAN}. "
        "The tests take the trades as independent, which they are far from being, so they only "
        "describe. The next three columns are means over the trades."
    )
    return Table(title, columns, rows, note)


def _by_chance(readings: Readings, lead: str) -> Paragraph:
    with_open = []
    without_open = []
    for trade, closed in readings.without_open[lead].items():
        traded = closed.signals != 0
        opened = readings.with_open[lead][trade]
        matched = opened.dates.is_in(closed.dates.filter(traded).implode()).to_numpy()
        with_open.append(mean_of(opened.returns[matched]))
        without_open.append(mean_of(closed.returns[traded]))
    chance = readings.by_chance
    same_dates = ""
    if _has_traded(readings.without_open[lead]):
        same_dates = (
            "Without open trades a model waits longer for a track record. On just the dates when "
            f"`{lead}` then trades, it earns {number(mean_of(with_open), '+.1%')} with them and "
            f"{number(mean_of(without_open), '+.1%')} without. "
        )
    return Paragraph(
        "We reverse the order of the returns, so that they no longer belong to the features. With "
        f"open trades, `{lead}` then still has a correlation of "
        f"{number(_mean(chance, 'correlation'), '+.2f')}, a return of "
        f"{number(_mean(chance, 'mean_return'), '+.1%')} and an information ratio of "
        f"{number(_mean(chance, 'information_ratio'))}. {same_dates}The paper's naive model "
        "does badly, which would be odd had it known last week's return.",
        "By chance.",
    )


def _histogram(title: str, values: Floats, x_title: str, y_title: str) -> Bars:
    counts, edges = np.histogram(values, _HISTOGRAM_BINS)
    middles = [f"{middle:.3g}" for middle in (edges[:-1] + edges[1:]) / 2]
    return Bars(title, middles, counts.astype(float), x_title, y_title)


def _lead_model(readings: Readings, lead: str) -> Iterator[Block]:
    """The panels that the paper's text describes between Table 6 and Figure 8."""
    curves = {}
    rows = []
    histograms = []
    for way, records in _both_ways(readings).items():
        calls = pl.concat(
            pl.DataFrame(
                {"date": record.dates, "signal": record.signals, "net": record.returns}
            ).with_columns(trade=pl.lit(trade))
            for trade, record in records[lead].items()
        )
        weekly = calls.group_by("date").agg(100 * pl.col("net").mean()).sort("date")
        curves[way] = Curve(weekly["date"].cast(pl.String).to_list(), weekly[:, 1].to_numpy())
        dealt = calls.filter(pl.col("signal") != 0)
        sides = (dealt.filter(pl.col("signal") * sign > 0)["net"] for sign in (1, -1))
        returns = (number(mean_of(side), "+.1%") for side in sides)
        rows.append([way.capitalize(), *returns, number(mean_of(dealt["net"] > 0), ".0%")])
        if len(dealt):
            success = dealt.group_by("trade").agg(100 * (pl.col("net") > 0).mean())[:, 1].to_numpy()
            title = f"Figures 6 and 7: {lead}, {way}"
            histograms += [
                _histogram(f"{title}: returns", 100 * dealt["net"].to_numpy(), "%", "calls"),
                _histogram(f"{title}: success", success, "calls that gain, %", "trades"),
            ]
    note = "The mean over the trades. From the third year on, the paper's is mostly 10% to 20%."
    yield Lines(f"Figures 6 and 7: {lead} over time", curves, "trade date", "return, %", note)
    yield from histograms
    yield Table(
        f"Figures 6 and 7: the long and short calls of {lead}",
        ["Training", "Return of longs", "Return of shorts", "Calls that gain"],
        rows,
        "In the paper, the shorts earn most of lasso's return.",
    )


def _figure_8(readings: Readings, features: Sequence[str], lead: str) -> Iterator[Block]:
    fitted = {trade: values for trade, values in readings.t_statistics.items() if values}
    if not fitted:
        yield Paragraph(f"It needs a linear model, and `{lead}` is none.", "Figure 8.")
        return
    t_values = np.nan_to_num([[values[name] for name in features] for values in fitted.values()])
    if not t_values.any():
        yield Paragraph(f"The last fit of `{lead}` kept no feature, on any trade.", "Figure 8.")
        return
    shares = 100 * t_values / np.maximum(np.abs(t_values).sum(axis=1, keepdims=True), 1e-300)
    title = f"Figure 8: normalised t-statistics of {lead}, %"
    yield Heatmap(title, features, list(fitted), shares, "From the last fit with open trades.")
    strongest = int(np.abs(shares).mean(axis=0).argmax())
    yield Paragraph(
        "In the paper's Figure 8 the implied vol matters most, with a negative sign. Here "
        f"`{features[strongest]}` does, with a mean of {shares[:, strongest].mean():+.0f}%."
    )


def _our_figures(
    books: Mapping[str, Trial], models: Sequence[str], histories: Histories
) -> Iterator[Block]:
    rows = [
        [
            f"`{model}`",
            *(number(books[model][key]) for key in ("gross_sharpe", "sharpe")),
            number(books[model]["p_value"], ".3f"),
            verdict_of(books[model]),
        ]
        for model in models
    ]
    detectable = span((book["detectable_sharpe"] for book in books.values()), ".1f")
    power = (
        "A verdict needs three holding periods after the first fit."
        if detectable == UNDEFINED
        else f"The test could show a Sharpe ratio of {detectable} in this much data."
    )
    note = (
        "Each model's whole book, learned from closed trades alone, dealt a day later with costs "
        f"on both legs, and marked weekly from {histories.start} to {histories.as_of}. {power}"
    )
    columns = ["Book", "Gross Sharpe ratio", "Net Sharpe ratio", "p-value", "Verdict"]
    yield Table("By our rules", columns, rows, note)
