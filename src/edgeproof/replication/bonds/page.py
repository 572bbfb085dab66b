"""The paper's Tables 1 to 15 and Figures 3 to 15, and our verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter

import numpy as np
import polars as pl

from edgeproof.errors import InputError
from edgeproof.market.units import MINUTE, parse_bar_length
from edgeproof.replication.artefacts import explanations
from edgeproof.replication.bonds import printed, protocol
from edgeproof.replication.bonds.protocol import Results, Sample
from edgeproof.replication.bonds.tables import ALL, CONTINUOUS, Tables, mean, net_ratio
from edgeproof.replication.document import Block, Curve, Document, Heading, Lines, Paragraph, Table
from edgeproof.replication.markets import Market, read_markets, set_aside
from edgeproof.replication.settings import ReplicationOptions, Request, for_each
from edgeproof.replication.wording import day, listing, mean_of, number, span
from edgeproof.replication.workspace import (
    Study,
    Trial,
    Workspace,
    verdict_notes,
    verdicts,
)
from edgeproof.settings.messages import counted

_FIXED_RULE = "last-move"
_RIVALS = ("logistic", "boosting", _FIXED_RULE)
"""Plain rivals, for the paper's models to be set against."""
_CLAIMED = [ratio for ratios in printed.SIGN_RATIOS.values() for ratio in ratios.values()]


def replicate(request: Request, work: Workspace) -> Document:
    options = request.options
    papers_models = request.models(printed.MODELS)
    models = [*papers_models, *_RIVALS]
    given = read_markets(request)
    names = [market.name for market in given]
    groups = for_each("group", options.group, names)
    hours = for_each("continuous", options.continuous, names)
    work.say("Making bars")
    cut = []
    markets = []
    for market in given:
        if not options.start and printed.DATES.covered_by(*market.span):
            cut.append(market.name)
            market = market.within(printed.DATES, work.copies)
        markets.append(market.in_files(work.copies))

    def sampled(market: Market | None) -> list[Sample]:
        if market is None:
            return []
        lengths = protocol.bar_lengths(groups.get(market.name))
        return list(protocol.samples_of(market, lengths, options.start))

    samples = [sample for market in markets for sample in sampled(market)]
    usable = [sample for sample in samples if sample.long_enough]
    if not usable:
        raise InputError(protocol.shortfall(markets, samples, options.start))
    without_auctions = [
        sample
        for market in markets
        for sample in sampled(
            protocol.continuous_trades(market, hours.get(market.name), work.scratch)
        )
        if sample.long_enough
    ]
    study = work.judged(_blocks(usable, models, groups, options))
    judged = Results(usable, study.trials)

    def with_papers_label(samples: Sequence[Sample]) -> Sequence[Trial]:
        if not samples:
            return []
        specs = [name if name == _FIXED_RULE else f"{name}:label=next-bar" for name in models]
        return work.by_protocol(_blocks(samples, specs, groups, options)).trials

    late = [sample for sample in usable if sample.fills_late]
    everything = Results(usable, [*study.trials, *with_papers_label(late)])
    shared = Results(without_auctions, []).shared_with(everything).samples
    continuous = Results(shared, with_papers_label(shared))

    continuous_tables = Tables(CONTINUOUS, continuous, judged, models)
    all_tables = Tables(ALL, everything, judged, models)
    theirs = everything.of(*papers_models)
    return Document(
        title="Bond forecasters",
        claim=f"Sign ratios of {span(_CLAIMED, '.0%')}",
        by_its_protocol=f"{number(mean(theirs, 'adjusted_sign_ratio'), '.1%')} as it adjusts them, "
        f"where a coin has {number(mean(theirs, 'coin_adjusted_sign_ratio'), '.1%')}; "
        f"{number(mean(theirs, 'sign_ratio'), '.1%')} unadjusted",
        by_our_rules=verdicts(judged.trials),
        blocks=[
            *_introduction(options, judged.trials, late),
            _table_1(markets, samples, groups, hours, cut, options),
            *set_aside(request, markets),
            *continuous_tables.main(2),
            *_by_frequency(continuous, papers_models, "Figure 3", itemgetter("sign_ratio")),
            *_by_frequency(continuous, papers_models, "Figure 4", net_ratio),
            continuous_tables.short("Table 8", printed.BEST_OF_TABLE_8),
            all_tables.short("Table 9", printed.BEST_OF_TABLE_9),
            *all_tables.main(10),
            *_comparison(continuous, everything, papers_models),
            *_cumulative_profits(study, judged, groups, papers_models),
            Heading("Our verdict"),
            _adjustment(theirs),
            *verdict_notes(study),
            *explanations(study, markets),
        ],
    )


def _blocks(
    samples: Sequence[Sample],
    models: Sequence[str],
    groups: Mapping[str, str],
    options: ReplicationOptions,
) -> list[dict[str, object]]:
    shared: dict[str, object] = {"strategies": list(models), "seed": options.seed}
    if options.curves:
        shared["curves"] = str(options.curves)
    charted = {name: {"group": group} for name, group in groups.items()}
    return [sample.block() | shared | charted.get(sample.market.name, {}) for sample in samples]


def _introduction(
    options: ReplicationOptions, trials: Sequence[Trial], late: Sequence[Sample]
) -> Iterator[Block]:
    yield Paragraph(
        "On 31 issuers' bonds from 2000 to 2023, ten models call the next bar of 10 to 60 minutes "
        f"with mean sign ratios of {span(_CLAIMED, '.0%')}, and profit after costs (section 4). "
        "The paper's values here are those that its text quotes from its tables, and the rest "
        "are n/a. Figures 1 and 2 describe methods, and hold no result.",
        "Claim.",
    )
    split = f"before {options.start}" if options.start else "in the first half"
    covered = sorted({trial["instrument"] for trial in trials if trial.get("curve_days")})
    curve = "with no yield curve"
    if covered:
        curve = (
            f"and for {listing(covered)}, on the days that the yield curves cover, less the return "
            "that they expect (eq. 31)"
        )
    elif options.curves:
        curve = "with no yield curve, as those given cover no day that is tested on prices"
    yield Paragraph(
        f"One fit on the bars {split}, and deals at each close. The models are fitted once on "
        "continuous trades, and again on all trades, which add the opening and closing auctions. "
        "Eq. 22 counts an unchanged price as a miss, and we also give the ratio without such "
        "ties. Eq. 25 adjusts it by a MACD signal that it leaves undefined. Ours is 1 while the "
        "MACD of 12 and 26 bars (the paper has days) is positive, and otherwise 0, which can only "
        "raise the ratio. The paper does not say whether its tables are adjusted. The profit "
        "ratio is the return over that of perfect foresight; net is after the spread, "
        f"{curve}. A coin's gross ratio stays in the range shown nine times in ten. "
        f"{listing(f'`{name}`' for name in _RIVALS)} are plain rivals that the paper lacks.",
        "Its protocol.",
    )
    rules = (
        "The verdicts in every table are those of the fits on all trades, filled at the next "
        "price and after costs."
    )
    if closes_only := dict.fromkeys(sample.market.name for sample in late):
        rules += (
            f" For {listing(closes_only)} there are only closes, so the "
            "next price is the file's next close. The verdicts and the cumulative profits there "
            "are of models that learn the return from that price on."
        )
    yield Paragraph(rules, "Our rules.")


def _table_1(
    markets: Sequence[Market],
    samples: Sequence[Sample],
    groups: Mapping[str, str],
    hours: Mapping[str, str],
    cut: Sequence[str],
    options: ReplicationOptions,
) -> Table:
    rows = []
    for market in markets:
        mine = [sample for sample in samples if sample.market is market]
        used = [sample for sample in mine if sample.long_enough]
        rows.append(
            [
                market.name,
                groups.get(market.name, "not stated"),
                f"{market}{', as in the paper' if market.name in cut else ''}",
                hours.get(market.name, "all but each day's first and last row"),
                listing(f"{sample.count:,} of {sample.bars}" for sample in used),
                listing(dict.fromkeys(day(sample.start) for sample in used)),
                listing(f"{s.count:,} of {s.bars}" for s in mine if not s.long_enough),
            ]
        )
    columns = ["Bond", "Group", "Data", "Continuous trades", "Bars used", "Tested from", "Too few"]
    dates = (
        f"A series that covers the paper's dates, {printed.DATES}, is cut to them, and any other"
    )
    note = (
        f"{'Each series' if options.start else dates} is used whole. A bar length is used if the "
        f"data can make {protocol.FEWEST_BARS} bars of it on each side of the split. Where the "
        "hours of the continuous session are not stated, each day's first and last row stand for "
        "the auctions."
    )
    return Table("Table 1: the sample", columns, rows, note)


def _lengths(results: Results) -> list[str]:
    return sorted({sample.bars for sample in results.samples}, key=parse_bar_length)


def _by_frequency(
    results: Results, models: Sequence[str], label: str, measure: Callable[[Trial], float | None]
) -> Iterator[Block]:
    lengths = [bars for bars in _lengths(results) if bars in printed.MAIN_BARS]
    ratio = "net ideal profit ratio" if measure is net_ratio else "sign prediction ratio"
    if len(lengths) < 2:
        yield Paragraph(f"The {ratio} by bar length needs two of its lengths.", f"{label}.")
        return
    minutes = [parse_bar_length(bars) / MINUTE for bars in lengths]
    curves = {
        model: Curve(
            minutes, np.array([mean_of(map(measure, results.at(b).of(model))) for b in lengths])
        )
        for model in models
    }
    note = "Each point is a mean over the series that have that length, which may differ."
    yield Lines(f"{label}: {ratio} by bar length, {CONTINUOUS}", curves, "minutes", note=note)


def _comparison(continuous: Results, everything: Results, models: Sequence[str]) -> Iterator[Block]:
    rows = []
    for bars in _lengths(continuous):
        sides = [continuous.at(bars), everything.at(bars).shared_with(continuous)]
        trials = [side.of(*models) for side in sides]
        rows.append(
            [
                bars,
                str(len(sides[0].samples)),
                *(number(mean(side, "sign_ratio"), ".3f") for side in trials),
                *(number(mean_of(map(net_ratio, side)), ".4f") for side in trials),
            ]
        )
    columns = ["Bars", "Series", "Sign ratio, continuous", "Sign ratio, all"]
    columns += ["Net profit ratio, continuous", "Net profit ratio, all"]
    note = "Means over the paper's models, on the series that are long enough both ways."
    if rows:
        yield Table("Continuous against all trades", columns, rows, note)


def _cumulative_profits(
    study: Study, results: Results, groups: Mapping[str, str], models: Sequence[str]
) -> Iterator[Block]:
    """A series of no stated group stands in the place of the sovereign bonds."""
    for (bars, group), figure in printed.PROFIT_FIGURES.items():
        samples = [
            sample
            for sample in results.at(bars).samples
            if groups.get(sample.market.name, "sovereign") == group
        ]
        if not samples:
            continue
        curves = {}
        for model in models:
            ids = [trial["trial"] for trial in Results(samples, results.trials).of(model)]
            daily = study.returns.filter(pl.col("trial").is_in(ids))
            summed = daily.group_by("date").agg(pl.col("net_return").sum()).sort("date")
            profit = 100 * summed["net_return"].cum_sum().to_numpy() / len(samples)
            curves[model] = Curve(summed["date"].cast(pl.String).to_list(), profit)
        names = listing(sample.market.name for sample in samples)
        note = f"Equal parts of {names}." if len(samples) > 1 else f"On {names}."
        title = f"Figure {figure}: cumulative net profit, {bars}"
        yield Lines(title, curves, y_title="% of the notional", note=note)


def _adjustment(trials: Sequence[Trial]) -> Paragraph:
    coin = mean(trials, "coin_adjusted_sign_ratio")
    needed = span((protocol.before_adjustment(ratio, coin) for ratio in _CLAIMED), ".0%")
    highest = max(trial["sign_ratio"] or 0 for trial in trials)
    return Paragraph(
        f"On all trades, eq. 25 lifts the paper's models from "
        f"{number(mean(trials, 'sign_ratio'), '.1%')} to "
        f"{number(mean(trials, 'adjusted_sign_ratio'), '.1%')}, and a coin to "
        f"{number(coin, '.1%')}. If the paper's means are adjusted as much, they stand for plain "
        f"ratios of {needed}. The highest in {counted(len(trials), 'trial')} is {highest:.1%}."
    )
