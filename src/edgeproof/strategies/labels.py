"""The parameter that says which return a forecaster on bars learns."""

from typing import Annotated, TypeAlias

from pydantic import Field

from edgeproof.settings.reading import LOWER_CASE
from edgeproof.validation.samples import Label

LabelOption: TypeAlias = Annotated[
    Annotated[Label, LOWER_CASE] | None,
    Field(
        description="the return it learns: from-fill or next-bar; unset, from-fill on only closes"
    ),
]
