"""The frame of every report: one HTML file that opens offline."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from edgeproof.spelling import spelt
from edgeproof.version import __version__

SIMULATED = "This study is on simulated data. It says nothing about any real market."


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("edgeproof.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: spelt(value) if type(value) is str else value,
    )


@cache
def _plotly() -> Markup:
    return Markup((files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"))


def render(template: str, **values: object) -> str:
    page = _templates().get_template(template)
    return page.render(plotly=_plotly(), version=__version__, **values)
