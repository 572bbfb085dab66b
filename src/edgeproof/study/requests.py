"""What a run is asked to do: data, strategies and settings, expanded into trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from edgeproof.errors import InputError
from edgeproof.evaluation.tape import Recorder
from edgeproof.features.bars import makes_up
from edgeproof.market.customer_costs import customer_cost
from edgeproof.market.prices import Prices
from edgeproof.market.quotes import Quoter
from edgeproof.market.sources import gather
from edgeproof.market.units import format_duration
from edgeproof.strategies.specs import check_trial_count, parse_specs
from edgeproof.study.digests import digest, digest_of, program_digest
from edgeproof.study.folder import StudyFolder
from edgeproof.study.named_rates import NamedRates
from edgeproof.study.settings import Settings, settings_grid
from edgeproof.study.trials import Trial


@dataclass(frozen=True)
class Request:
    """Every strategy on every instrument in `data`, with the same settings."""

    data: Any
    strategies: Sequence[Any]
    settings: dict[str, Any]
    folder: Path = field(default_factory=Path.cwd)
    """Where a user's strategy file is looked for."""
    pinned: datetime | None = None


@dataclass
class Batch:
    """The trials that share one pass over one instrument's data."""

    prices: Prices
    trials: list[Trial] = field(default_factory=list)
    _rates: dict[tuple[Any, Any], NamedRates] = field(default_factory=dict, init=False)

    @property
    def key(self) -> str:
        """Equal for batches that read the same data in the same way."""
        prices = self.prices
        origins = [o.resolve() if isinstance(o, Path) else o for o in prices.origins]
        return digest(prices.name, _names(origins), prices.options.typed_values())

    @cached_property
    def _data_digests(self) -> list[str]:
        return [digest_of(origin) for origin in self.prices.origins]

    def rates(self, settings: Settings) -> NamedRates:
        if (key := (settings.carry, settings.curves)) not in self._rates:
            self._rates[key] = NamedRates.read(settings)
        return self._rates[key]

    def inputs(self, settings: Settings) -> dict[str, str]:
        """What a kept result must have been made from, to be used again."""
        files = self.rates(settings).digests
        return {
            "data": digest(sorted(self._data_digests), files, self.prices.instrument),
            "program": program_digest(),
        }

    def paths(self, folder: StudyFolder) -> list[str]:
        pairs = zip(self.prices.origins, self._data_digests, strict=True)
        return [folder.data_path(origin, content[:16]) for origin, content in pairs]


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def expand(
    requests: Sequence[Request],
    notices: list[str] | None = None,
    read: dict[str, list[Prices]] | None = None,
) -> list[Batch]:
    """Check everything that can be checked before the data is read through.

    Of several bar lengths, those that an instrument's data is too coarse for go to `notices`.
    `read` remembers series from one call to the next.
    """
    batches: dict[str, Batch] = {}
    read = {} if read is None else read
    seen: dict[str, Batch] = {}
    for request in requests:
        if not request.strategies:
            raise InputError(
                "No strategy was given. Add -s NAME; `edgeproof strategies` lists them."
            )
        specs = [spec for text in request.strategies for spec in parse_specs(text, request.folder)]
        grid = settings_grid(request.settings)
        check_trial_count(len(specs) * len(grid))
        checked = [Settings.check(given) for given in grid]
        lengths = {settings.bars for settings in checked}
        for given, options in zip(grid, map(Settings.read_options, checked), strict=True):
            key = digest(_names(request.data), options.typed_values())
            series = read[key] = read.get(key) or gather(request.data, options)
            check_trial_count(len(seen) + len(specs) * len(series))
            for prices in series:
                settings = Settings.check(given | prices.options.typed_values())
                if _too_coarse(prices, settings.bars, lengths, [] if notices is None else notices):
                    continue
                _check_costs(prices, settings)
                batch = Batch(prices)
                batch = batches.setdefault(batch.key, batch)
                rates = batch.rates(settings)
                for spec in specs:
                    trial = Trial(prices.instrument, spec, settings, rates, request.pinned)
                    Recorder(prices.calendar, [trial.tape_request])  # refuses what it cannot do
                    if trial.id not in seen:
                        batch.trials.append(trial)
                    if seen.setdefault(trial.id, batch) is not batch:
                        raise InputError(
                            f"Two blocks run {spec.label} on {prices.name} from different files. "
                            "Put the files in one block, or give each block its own instrument."
                        )
    return [batch for batch in batches.values() if batch.trials]


def _too_coarse(
    prices: Prices, length: int | None, lengths: set[int | None], notices: list[str]
) -> bool:
    own = prices.instrument.bar_length or 1
    impossible = sorted(other for other in lengths if other and not makes_up(own, other))
    if length not in impossible or len(impossible) == len(lengths):
        return False
    skipped = ", ".join(map(format_duration, impossible))
    notice = f"{prices.name} has bars of {format_duration(own)}, so it skips {skipped}."
    notices += [notice] * (notice not in notices)
    return True


def _check_costs(prices: Prices, settings: Settings) -> None:
    try:
        Quoter(prices.instrument, settings.spread)
    except InputError as error:
        estimate = customer_cost(prices) if settings.spread is None else None
        raise InputError(f"{error} {estimate or ''}".strip()) from None
    prices.instrument.cost(settings.commission)
    if settings.spread is not None:
        prices.instrument.gap(settings.spread)


def _names(data: Any) -> Any:
    """Equal for the same files, or for the very same objects."""
    if isinstance(data, dict):
        return {str(name): _names(item) for name, item in data.items()}
    if isinstance(data, list | tuple):
        return [_names(item) for item in data]
    return str(data) if isinstance(data, str | Path) else id(data)
