"""What all figures share. They are drawn without pyplot, which needs no display and starts sooner."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, product
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# Okabe and Ito's palette, without the yellow that vanishes on white. Dashes and markers repeat what colours say.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
GREY, BLACK = "#777777", "#000000"
MARKERS = "os^Dv<>P"

_STYLE: Any = {
    "text.parse_math": False,  # names from users' files stay text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
}
_DPI = 130
_LINE = 0.21  # inches that a row of the legend takes


class Sheet:
    """Panels side by side, with a title above and one legend below. Fixed margins halve the time to draw."""

    def __init__(self, title: str, columns: int, rows: int, size: tuple[float, float]) -> None:
        self.figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=_DPI)
        self.panels: list[Axes] = list(self.figure.subplots(rows, columns, squeeze=False).flat)
        self.png = b""
        self._title, self._rows = title, rows

    def finish(self) -> None:
        figure, (width, height) = self.figure, self.figure.get_size_inches()
        entries = {
            text: handle
            for panel in self.panels
            for handle, text in zip(*panel.get_legend_handles_labels(), strict=True)
        }
        labels = [shortened(label, int(width * 12)) for label in entries]
        columns = max(1, min(len(labels), int(width / (0.65 + 0.072 * max(map(len, labels), default=0)))))
        legend_height = _LINE * -(-len(labels) // columns) + 0.1
        figure.set_size_inches(width, height := height + legend_height)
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
            figure.legend(entries.values(), labels, loc="lower center", ncols=columns, borderaxespad=0.2)
        buffer = io.BytesIO()
        FigureCanvasAgg(figure).print_png(buffer, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        self.png = buffer.getvalue()


@contextmanager
def sheet(title: str, columns: int = 1, rows: int = 1, size: tuple[float, float] = (7.5, 4.4)) -> Iterator[Sheet]:
    """Draw on the panels inside the block, and read `png` after it."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        drawing = Sheet(title, columns, rows, size)
        yield drawing
        drawing.finish()


class Look(NamedTuple):
    """How one policy or setting is drawn, in every figure that shows it."""

    colour: str
    dashes: Any = "-"
    marker: str = "o"


def looks_of(labels: Iterable[str]) -> dict[str, Look]:
    styles = zip(cycle(product(("-", "--", "-.", (0, (1, 1))), COLOURS)), cycle(MARKERS))
    looks = {
        label: Look(colour, dashes, marker) for label, ((dashes, colour), marker) in zip(labels, styles, strict=False)
    }
    return looks | {"wandering": Look(GREY, ":", "h")}


def line_styles() -> Iterator[dict[str, Any]]:
    styles = product(("-", "--", "-.", (0, (1, 1))), COLOURS)
    return cycle({"linestyle": dashes, "color": colour} for dashes, colour in styles)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
