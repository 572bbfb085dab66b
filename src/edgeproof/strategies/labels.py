"""The parameter that says which return a forecaster on bars learns."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from edgeproof.settings.reading import LOWER_CASE

LabelOption: TypeAlias = Annotated[
    Literal["from-fill", "next-bar"],
    LOWER_CASE,
    Field(
        description="the return it learns on only closes: from-fill, or next-bar as in the papers"
    ),
]
