"""Small tables for Jupyter."""

from collections.abc import Mapping
from html import escape

from pm_ingest.errors import printable


def html_table(title: str, rows: Mapping[str, object]) -> str:
    """Rows with nothing to say are left out."""
    cells = "".join(
        f"<tr><th>{_text(name)}</th><td style='text-align: left'>{_text(value)}</td></tr>"
        for name, value in rows.items()
        if value not in (None, "")
    )
    # The classes keep Jupyter from reading what lies between two dollar signs as a formula.
    start = "<table class='tex2jax_ignore mathjax_ignore'>"
    return f"{start}<caption>{_text(title)}</caption>{cells}</table>"


def _text(value: object) -> str:
    return escape(printable(str(value)))
