"""Results and records, to JSON and back."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_json

from edgeproof.study.store.records import TrialRecord
from edgeproof.study.store.results import TrialResult


def as_json(value: object) -> bytes:
    """Write a value as JSON, with null for any number that is not finite."""
    return to_json(
        value,
        ensure_ascii=True,
        inf_nan_mode="null",
        fallback=lambda odd: odd.item() if isinstance(odd, np.generic) else str(odd),
    )


@cache
def _reader(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def result_of(row: Mapping[str, object]) -> TrialResult:
    """Check an entry of summary.json, and give it types."""
    result: TrialResult = _reader(TrialResult).validate_python(
        {key: value for key, value in row.items() if value is not None}
    )
    return result


def record_of(content: Mapping[str, object]) -> TrialRecord:
    """Check the content of a trial's record, and give it types."""
    record: TrialRecord = _reader(TrialRecord).validate_python(content)
    return record
