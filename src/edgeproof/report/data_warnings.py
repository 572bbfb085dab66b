"""What a study's trials say of their data, each said once and under the instrument it concerns."""

from collections.abc import Iterator, Sequence

from edgeproof.study.store.results import TrialResult

_MOST_NAMED = 3
"""A warning that holds for every instrument of a study names them only if they are this few."""


def data_warnings(results: Sequence[TrialResult]) -> list[str]:
    """List the warnings. Instruments that have the same one share a line."""
    distinct = {
        (result.instrument, *result.set_aside): result for result in results if not result.book
    }
    everyone = {name for result in distinct.values() for name in _instruments(result)}
    concerned: dict[str, dict[str, None]] = {}
    for result in distinct.values():
        for name, warning in _by_instrument(result):
            concerned.setdefault(warning.removesuffix("."), {})[name] = None
    return [
        f"{warning}."
        if len(names) == len(everyone) > _MOST_NAMED
        else f"{', '.join(names)}: {warning}."
        for warning, names in concerned.items()
    ]


def _instruments(result: TrialResult) -> list[str]:
    return [share.instrument for share in result.instruments or ()] or [result.instrument]


def _by_instrument(result: TrialResult) -> Iterator[tuple[str, str]]:
    """Pair each warning with an instrument. A portfolio's begins with its name, or is of all."""
    names = _instruments(result)
    for line in result.set_aside:
        named = [name for name in names if len(names) > 1 and line.startswith(f"{name}: ")]
        for name in named or names:
            yield name, line.removeprefix(f"{name}: ") if named else line
