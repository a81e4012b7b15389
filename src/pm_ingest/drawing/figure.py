"""One Matplotlib figure, fit for a paper, as SVG whose text stays text."""

import html
import io
import math
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from pm_ingest.errors import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist

# The page's style sheet knows these two, and exchanges them in its dark theme.
INK, _RULE = "#1f2328", "#e4e8ec"
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 10,
    "axes.titley": 1.02,
    "grid.color": _RULE,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), INK),
}
# In inches. Margins are reckoned from these, since Matplotlib's own layout draws everything twice.
WIDTH, HEIGHT = 3.2, 2.2
LINE, _LETTER, _LEGEND_KEY = 0.2, 0.078, 0.55
_LONGEST_NAME = 40
_ONE_AT_A_TIME = threading.Lock()  # Matplotlib's settings belong to the whole process


class Chart(NamedTuple):
    title: str
    svg: str


class Drawing:
    """Axes to draw on, and the room around them."""

    def __init__(self, title: str, x_title: str, y_title: str) -> None:
        from matplotlib.figure import Figure

        self.title, self.width, self.height = title, WIDTH, HEIGHT
        self.left, self.bottom = 0.8, 0.55
        self._figure = Figure()
        self.axes = self._figure.add_axes((0, 0, 1, 1))
        self.axes.set(xlabel=short(x_title), ylabel=short(y_title))
        self.axes.locator_params(nbins=5)
        self._described: list[str] = []

    def describe(self, artist: "Artist", kind: str, text: str) -> None:
        """Give it a class, and a text that a browser shows under the pointer."""
        artist.set_gid(f"described-{len(self._described)}")
        self._described.append(f'<g class="{kind}"><title>{html.escape(printable(text))}</title>')

    def name_categories(self, names: Sequence[str], least_width: float = 0) -> None:
        """Along x, at 0, 1, 2... Names that would touch are slanted."""
        every = math.ceil(len(names) / 24)
        shown = [short(name) for name in names[::every]]
        self.width = max(self.width, least_width, 0.28 * len(shown))
        self.axes.set_xlim(-0.5, len(names) - 0.5)
        longest = max(map(text_width, shown))
        slant: dict[str, Any] = {}
        if longest > 0.95 * self.width / len(shown):
            slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
            self.bottom += 0.85 * longest * math.sin(math.radians(35))
            self.left = max(self.left, text_width(shown[0]) * math.cos(math.radians(35)))
        self.axes.set_xticks(range(0, len(names), every), shown, **slant)

    def chart(self, legend: Mapping[str, "Artist"] | None = None) -> Chart:
        self.axes.set_title(printable(self.title), loc="left", fontweight="bold")
        self.width = max(self.width, 1.25 * text_width(self.title))
        width, bottom = self.left + self.width + 0.2, self.bottom
        if legend:
            names = [short(name) for name in legend]
            widest = max(map(text_width, names)) + _LEGEND_KEY
            columns = max(1, min(len(names), int(width / widest)))
            self._figure.legend(
                list(legend.values()), names, loc="lower center", ncols=columns, columnspacing=1
            )
            bottom += LINE * math.ceil(len(names) / columns) + 0.1
        height = bottom + self.height + 0.35
        self._figure.set_size_inches(width, height)
        self.axes.set_position(
            (self.left / width, bottom / height, self.width / width, self.height / height)
        )
        text = io.StringIO()
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        self._figure.savefig(text, format="svg", transparent=True, metadata=unsigned)
        svg = text.getvalue()[text.getvalue().index("<svg") :]
        svg = re.sub(r'<g id="described-(\d+)">', lambda at: self._described[int(at[1])], svg)
        return Chart(self.title, re.sub(r'<g id="[^"]*">', "<g>", svg))


@contextmanager
def drawing(title: str, x_title: str, y_title: str) -> Iterator[Drawing]:
    import matplotlib as mpl

    # The user's own matplotlibrc may ask for LaTeX or other sizes. The salt keeps ids apart.
    style: Any = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    style |= _STYLE | {"svg.hashsalt": title + x_title + y_title}
    with _ONE_AT_A_TIME, mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        yield Drawing(title, x_title, y_title)


def short(name: str) -> str:
    """A very long name loses its middle."""
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def text_width(text: str) -> float:
    return _LETTER * sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
