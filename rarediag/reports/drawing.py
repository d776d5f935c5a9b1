"""What all figures share. They are drawn without pyplot, which needs no display and starts sooner."""

import colorsys
import io
import math
import re
import textwrap
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count, cycle, product
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.legend import Legend

# Okabe and Ito's palette, without the yellow that vanishes on white. Dashes and markers repeat what colours say.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
_FURTHER_COLOURS = ("#332288", "#882255", "#999933", "#117733", "#AA4499", "#44AA99")  # from Paul Tol's muted scheme
GREY, BLACK = "#777777", "#000000"
MARKERS = "os^Dv<>P"
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.5, 1)), (0, (8, 1.5)))  # with the markers, 40 pairs

_STYLE: Any = {
    "text.parse_math": False,  # names from users' files stay text
    "text.usetex": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.handlelength": 3,
}
_PAPER_STYLE: Any = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.linewidth": 0.5,
    "grid.linewidth": 0.4,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.5,
    "xtick.minor.width": 0.5,
    "ytick.major.width": 0.5,
    "ytick.minor.width": 0.5,
    "legend.fontsize": 7,
    "legend.labelspacing": 0.3,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "savefig.bbox": "standard",  # the width is exact
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "rarediag",  # else its ids are random
}
_UNDATED: dict[str, Any] = {"png": {"Software": None}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_DPI, _PAPER_DPI = 130, 400
_ONE_AT_A_TIME = threading.RLock()  # matplotlib's settings are the whole process's
_LINE = 0.21  # inches that a row of the legend takes on a screen
_PAPER_STROKE = 0.65  # of a screen's lines and markers
_NARROWEST_PANEL = 2.2  # inches


class Paper(NamedTuple):
    """A figure for print."""

    format: str  # png, pdf or svg
    width: float  # in inches


class Canvas:
    """Panels side by side, with a title above and one legend below. Fixed margins halve the time to draw."""

    def __init__(self, title: str, columns: int, rows: int, size: tuple[float, float]) -> None:
        self.figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=_DPI)
        self.panels: list[Axes] = list(self.figure.subplots(rows, columns, squeeze=False).flat)
        self.image = b""
        self._title = title

    def finish(self) -> None:
        figure, (width, height) = self.figure, self.figure.get_size_inches()
        labels, handles = self._entries(int(width * 12))
        column_width = 0.8 + 0.072 * max(map(len, labels), default=0)  # inches: the handle, and then each letter
        columns = max(1, min(len(labels), int(width / column_width)))
        lines = sum(label.count("\n") + 1 for label in labels)
        legend_height = _LINE * math.ceil(lines / columns) + 0.1
        height += legend_height
        figure.set_size_inches(width, height)
        figure.subplots_adjust(
            left=0.85 / width,
            right=1 - 0.25 / width,
            bottom=(0.6 + legend_height) / height,
            top=1 - (0.75 if self.panels[0].get_title() else 0.5) / height,
            wspace=0.22,
            hspace=0.5,
        )
        figure.suptitle(shortened(self._title, int(width * 10)), y=1 - 0.12 / height, fontsize=12)
        if labels:
            self._legend(labels, handles, columns)
        buffer = io.BytesIO()
        FigureCanvasAgg(figure).print_png(buffer, metadata=_UNDATED["png"], pil_kwargs={"compress_level": 3})
        self.image = buffer.getvalue()

    def _entries(self, length: int) -> tuple[list[str], list[Artist]]:
        """The legend's labels, each once, in lines of that length. Cutting them short could make two alike."""
        artists: list[Any] = [each for panel in self.panels for each in (*panel.get_children(), *panel.containers)]
        artists = [each for each in artists if not isinstance(each, Axis)]  # whose label is its title
        entries = {str(artist.get_label() or ""): artist for artist in artists}
        named = [label for label in entries if not re.fullmatch(r"|_child\d+|_container\d+|_nolegend_", label)]
        return [textwrap.fill(label, length) for label in named], [entries[label] for label in named]

    def _legend(self, labels: list[str], handles: list[Artist], columns: int) -> Legend:
        """matplotlib would pass over a label that starts with _, so they are filled in afterwards."""
        legend = self.figure.legend(handles, [" "] * len(labels), loc="lower center", ncols=columns, borderaxespad=0.2)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        return legend


class PaperCanvas(Canvas):
    """Exactly as wide as its place in a paper, whose caption stands for the title. Panels that do not fit go below."""

    def __init__(self, title: str, panels: int, size: tuple[float, float], paper: Paper) -> None:
        columns = panels if paper.width / panels >= _NARROWEST_PANEL else 1
        super().__init__(title, columns, panels // columns, (paper.width / columns, size[1] * 0.47))
        self._format = paper.format

    def finish(self) -> None:
        figure, (width, height) = self.figure, self.figure.get_size_inches()
        for line in (line for panel in self.panels for line in panel.lines):
            line.set_linewidth(_PAPER_STROKE * line.get_linewidth())
            line.set_markersize(_PAPER_STROKE * line.get_markersize())
            line.set_markeredgewidth(_PAPER_STROKE * line.get_markeredgewidth())
        legend_height = self._widest_legend(width)
        height += legend_height
        figure.set_size_inches(width, height)
        figure.set_layout_engine("constrained", rect=(0, legend_height / height, 1, 1 - legend_height / height))
        buffer = io.BytesIO()
        figure.savefig(buffer, format=self._format, dpi=_PAPER_DPI, metadata=_UNDATED[self._format])
        self.image = buffer.getvalue()

    def _widest_legend(self, width: float) -> float:
        """Add the legend, with as many columns as fit, and give its height in inches."""
        labels, handles = self._entries(int((width - 0.5) * 16))
        renderer = FigureCanvasAgg(self.figure).get_renderer()
        for columns in range(min(len(labels), int(width) + 1), 0, -1):
            legend = self._legend(labels, handles, columns)
            box = legend.get_window_extent(renderer)
            if box.width <= width * _DPI or columns == 1:
                return box.height / _DPI
            legend.remove()
        return 0.0


@contextmanager
def canvas(
    title: str, columns: int = 1, rows: int = 1, size: tuple[float, float] = (7.5, 4.4), paper: Paper | None = None
) -> Iterator[Canvas]:
    """Draw on the panels inside the block, and read `image` after it. `size` is a panel's on a screen."""
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE | (_PAPER_STYLE if paper else {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        drawing = PaperCanvas(title, columns * rows, size, paper) if paper else Canvas(title, columns, rows, size)
        yield drawing
        drawing.finish()


class Look(NamedTuple):
    """How one policy or setting is drawn, in every figure that shows it."""

    colour: str
    dashes: Any = "-"
    marker: str = "o"

    def line(self, points: int, turn: float) -> dict[str, Any]:
        """It gets about four markers. Curves take them in `turn`, from 0 to 1, so that they do not hide each other."""
        gap = math.ceil(points / 4)
        style = {"color": self.colour, "linestyle": self.dashes, "linewidth": 1.4}
        markers = {"marker": self.marker, "markersize": 5.5, "markerfacecolor": "white", "markeredgewidth": 1.1}
        return style | markers | {"markevery": (int(turn * gap), gap)}


def looks_of(labels: Iterable[str]) -> dict[str, Look]:
    """Each has a colour of its own, and differs from its neighbours in both dashes and marker."""
    hues = (to_hex(colorsys.hls_to_rgb(k * 0.381966 % 1, 0.3 + k % 3 / 10, 0.6)) for k in count())  # the golden angle
    looks = map(Look, chain(COLOURS, _FURTHER_COLOURS, hues), cycle(_DASHES), cycle(MARKERS))
    return dict(zip(labels, looks, strict=False)) | {"wandering": Look(GREY, ":", "h")}


def line_styles() -> Iterator[dict[str, Any]]:
    styles = product(("-", "--", "-.", (0, (1, 1))), COLOURS)
    return cycle({"linestyle": dashes, "color": colour} for dashes, colour in styles)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
