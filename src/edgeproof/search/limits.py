"""Refusing a setting that is out of range, for the optimisers and the models alike."""

import math
from numbers import Integral, Real

from edgeproof.errors import InputError

MOST_POPULATION = 10_000
MOST_GENERATIONS = 100_000


def check_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise InputError(f"{name} is {value!r}. Give a whole number {span}.")


def check_positive(name: str, value: object, most: float = math.inf) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and 0 < float(value) <= most):
        limit = f", and at most {most:g}" if most < math.inf else ""
        raise InputError(f"{name} is {value!r}. Give a number above 0{limit}.")


def check_effort(population: int, generations: int) -> None:
    check_count("population", population, 2, MOST_POPULATION)
    check_count("generations", generations, 0, MOST_GENERATIONS)
