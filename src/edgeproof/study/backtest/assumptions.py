"""What a backtest's figures rest on, in sentences for the report."""

from typing import TypeAlias

from edgeproof.engine.replay.kept_quotes import waits_out_rollover
from edgeproof.engine.replay.recording import Recording, Recordings
from edgeproof.market.instrument import Instrument
from edgeproof.market.units import format_duration
from edgeproof.market.zones import format_time
from edgeproof.settings.messages import counted
from edgeproof.study.backtest.setup import BacktestSetup
from edgeproof.study.settings import Settings

_Fact: TypeAlias = tuple[str, str]
"""A sentence, and what goes in the place of any `{}` in it."""


def assumptions(setup: BacktestSetup, data: Recordings, start: int, *, resting: bool) -> list[str]:
    """List them by topic. Each is said once, with the instruments that it holds for if not all."""
    topics: dict[int, dict[str, dict[str, list[str]]]] = {}
    for name, recording in data.items():
        clock = setup.clocks[name]
        its_topics = [
            _span(recording, start),
            [
                ("A decision is made at the end of {}.", str(clock)),
                (
                    "All the data has {}.",
                    counted(len(recording.clocks[clock]), "decision"),
                ),
            ],
            _fills(setup.settings, recording),
            [(_resting(recording.instrument), "")] if resting else [],
            setup.costs[name].charges_in_words(in_lots=setup.settings.capital is not None),
            _adjustments(recording),
            [_carry(recording)],
            _days(recording),
        ]
        for topic, facts in enumerate(its_topics):
            for sentence, value in facts:
                values = topics.setdefault(topic, {}).setdefault(sentence, {})
                values.setdefault(value, []).append(name)
    told = []
    for topic in sorted(topics):
        sentences = [_said_once(*fact, len(data)) for fact in topics[topic].items()]
        counts = (len(names) for values in topics[topic].values() for names in values.values())
        told += [" ".join(sentences)] if min(counts) == len(data) else sentences
    return [*told, _returns(setup)]


def _said_once(sentence: str, values: dict[str, list[str]], instruments: int) -> str:
    """Fill a sentence with its values, each of which comes with the instruments that have it."""
    if len(values) > 1:
        listed = (f"{value} for {', '.join(names)}" for value, names in values.items())
        return sentence.format("; ".join(listed))
    ((value, names),) = values.items()
    return (f"{', '.join(names)}: " if len(names) < instruments else "") + sentence.format(value)


def _span(recording: Recording, start: int) -> list[_Fact]:
    instrument = recording.instrument
    whole = recording.whole
    first, last, since = (
        format_time(time, zoned=instrument.zoned)
        for time in (whole.first_time, whole.last_time, start)
    )
    return [
        ("The data is {}.", f"{whole.rows:,} {instrument.kind} from {first} to {last}"),
        ("It is out of sample from {}.", since),
    ]


def _returns(setup: BacktestSetup) -> str:
    if setup.instruments[0].is_yield:
        return (
            "A position of 1 gains when the yield rises. Returns are those of a duration of "
            "one year."
        )
    if setup.currency:
        currency = f"Returns are in {setup.currency},"
    elif len(setup.instruments) == 1:
        currency = "Returns are in the instrument's own currency,"
    else:
        currency = "Not every currency is stated, so it adds up local returns. They are"
    sentence = f"{currency} on a constant notional, and add up without compounding."
    if capital := setup.settings.capital:
        sentence += (
            f" Orders are whole lots of a capital of {capital:,.0f}, sized as they are sent."
        )
    if not (capital and any(contract.daily_volume for contract in setup.contracts.values())):
        sentence += " The size of an order does not move the price."
    return sentence


def _fills(settings: Settings, recording: Recording) -> list[_Fact]:
    latency = settings.latency
    instrument = recording.instrument
    delay = f" plus {format_duration(latency)}" if latency else ""
    if instrument.kind == "bars":
        where = "the next bar's " + ("close" if instrument.closes_only else "open")
        where += f", or the one nearest the decision{delay}" if delay else ""
    else:
        row = "tick" if instrument.kind == "ticks" else "print"
        where = f"the first {row} stamped later than the decision{delay}"
    facts = [("Orders fill at {}.", where)]
    if instrument.kind == "trades":
        held_back = (
            "A print far from the last few is held back until later prints confirm it, and is "
            "used only from then."
        )
        facts.append((held_back, ""))
    if waits_out_rollover(recording.calendar):
        hours = "16:45 to 18:15 New York"
        hours += "" if instrument.zoned else ", found from the weekly open"
        facts.append(("These bars have no ask, so orders wait out {}.", hours))
    return facts


def _adjustments(recording: Recording) -> list[_Fact]:
    if rolls := int(recording.marks["rolls"][-1]):
        sentence = (
            "The jumps at contract rolls are taken out, and a position held across one pays a "
            "round trip. The data has {}."
        )
        return [(sentence, counted(rolls, "roll"))]
    if recording.is_adjusted:
        return [("Dividends are counted: earned when long, and paid when short.", "")]
    return []


def _resting(instrument: Instrument) -> str:
    limit = "reaches" if instrument.has_ask else "passes"
    on_bars = instrument.kind == "bars"
    order = " Where a bar can't tell which came first, the worse did." if on_bars else ""
    return (
        f"Resting orders are tested against all the {instrument.kind}. A stop fills at the first "
        f"quote at or beyond it. A limit fills at its own price, once the market {limit} it.{order}"
    )


def _carry(recording: Recording) -> _Fact:
    if carry := recording.data.carry:
        return "Carry is {}. A long earns it and a short pays it, at each day's end.", carry.label
    return _no_carry(recording), ""


def _no_carry(recording: Recording) -> str:
    calendar = recording.calendar
    if not calendar.rolls_over and (calendar.instrument.is_fx or calendar.instrument.is_yield):
        return "No carry is counted, so an edge must hold without the market's slow drift."
    if not calendar.rolls_over:
        return "No carry or funding is counted."
    if calendar.knows_rollover:
        return "No carry is counted, so an edge must hold without the gains around 17:00 New York."
    return (
        "No carry is counted, and the hour of the rollover is unknown without `tz`, so an edge "
        "must hold without the gains of its best hour of the day."
    )


def _days(recording: Recording) -> list[_Fact]:
    zone = recording.instrument.zone
    return [
        ("Days end at {}.", recording.calendar.day_ends),
        ("Hours are on the data's clock, whose zone is {}.", zone.name if zone else "unknown"),
    ]
