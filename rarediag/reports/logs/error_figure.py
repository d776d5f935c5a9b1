"""The thesis's Figures 3 and 4."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter

from rarediag.reports.drawing import GREY, MARKERS, canvas, line_styles
from rarediag.reports.logs.log_tables import mean_errors


def error_figure(title: str, columns: Mapping[str, np.ndarray]) -> bytes:
    with canvas(title, columns=2, size=(5.5, 4.4)) as drawing:
        for panel, table in zip(drawing.panels, ("transition", "diagnosis"), strict=True):
            sizes, errors = mean_errors(columns, table)
            for (name, values), style, marker in zip(errors.items(), line_styles(), MARKERS, strict=False):
                panel.loglog(sizes, values, marker=marker, label=name, **style)
            panel.loglog(sizes, errors["mle"][-1] * np.sqrt(sizes[-1] / sizes), ":", color=GREY, label="slope of 1/√n")
            panel.set(title=f"{table} tables", xlabel="patients", ylabel="L2 distance from the truth")
            for axis in panel.xaxis, panel.yaxis:
                axis.set_major_locator(LogLocator(subs=(1, 3)))
                axis.set_major_formatter("{x:,.7g}")  # the default is mathtext, which our figures do not parse
                axis.set_minor_formatter(NullFormatter())
    return drawing.image
