"""The frame of every report: one HTML file that opens offline."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from edgeproof.settings.messages import spelt
from edgeproof.version import __version__

SIMULATED = "This study is on simulated data. It says nothing about any real market."
_MARK = "PLOTLY-GOES-HERE"


def _with_code(value: object) -> object:
    """Set what a sentence has in backticks as code, spelt as this front end's user would type it.

    A template keeps a name out of this by escaping it first, with the filter `e`.
    """
    if type(value) is not str or "`" not in value:
        return value
    parts = re.split(r"(`[^`\n]+`)", value)
    return Markup().join(
        Markup("<code>{}</code>").format(spelt(part).strip("`")) if place % 2 else escape(part)
        for place, part in enumerate(parts)
    )


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("edgeproof.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_with_code,
    )


@cache
def _plotly() -> bytes:
    return (files("plotly") / "package_data" / "plotly.min.js").read_bytes()


def render(template: str, **values: object) -> bytes:
    """Fill a template, and give the page in UTF-8.

    Plotly's megabytes go in as bytes, at a mark that follows all the user's text.
    """
    page = _templates().get_template(template).render(plotly=_MARK, version=__version__, **values)
    before, _, after = page.rpartition(_MARK)
    return b"".join([before.encode(), _plotly(), after.encode()])
