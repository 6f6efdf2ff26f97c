"""Figures as SVG, at fixed positions: matplotlib's layout engines draw everything twice.

Text stays text, so the viewer's fonts draw any script. Its width here can only be an estimate.
"""

import io
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D

from featsweep.report.blocks import Chart
from featsweep.report.words import one_line

#: Lengths are in points.
NARROW, WIDE, FONT = 380, 780, 10
INK, MUTED, FAINT = "#1c2430", "#66707e", "#c5ccd6"
#: After Okabe and Ito's, which people with colour blindness can tell apart.
COLOURS = ("#0b66b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a4c9c", "#444444")
MARKERS = "os^Dv<>p"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "featsweep",
    "text.parse_math": False,
    "text.color": INK,
    # The one font that comes with matplotlib, so that the files are the same on any machine.
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": FONT,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": "#e9ecf1",
    **{f"{axis}tick.{key}": MUTED for axis in "xy" for key in ("color", "labelcolor")},
    **{f"{axis}tick.labelsize": FONT - 1 for axis in "xy"},
}
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def drawing() -> Iterator[None]:
    """Our style in place of the caller's, which comes back afterwards."""
    style: Any = {
        key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"
    }
    with _ONE_AT_A_TIME, matplotlib.rc_context(style | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def opening(name: str) -> str:
    """How the file of the figure `name` begins."""
    return f'<svg id="figure-{name}"'


def text_width(text: str) -> float:
    return FONT * sum(map(_ems, text))


def fitted(text: str, width: float) -> str:
    """Cuts the middle out of a long name, since names often differ only at their ends."""
    text = one_line(text)
    if text_width(text) <= width:
        return text
    half = (width / FONT - 1) / 2
    head, tail = (sum(x <= half for x in accumulate(map(_ems, t))) for t in (text, text[::-1]))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def _ems(letter: str) -> float:
    if letter in "MWmw@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.36 if letter in " fijlrtI.,:;|()’" else 0.75 if letter.isupper() else 0.64


class Canvas:
    """A sheet whose origin is at the top left."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure(figsize=(width / 72, height / 72), dpi=72)
        self.points = Affine2D().scale(1, -1).translate(0, height)

    def text(self, x: float, y: float, text: str, align: str = "left", **style: Any) -> None:
        """Centred on `y`, by the font's size and not by the letters' own heights."""
        drop = 0 if "rotation" in style else 0.35 * FONT
        self.figure.text(
            x, y + drop, text, ha=align, transform=self.points, rotation_mode="anchor", **style
        )

    def line(self, x: Sequence[float], y: Sequence[float], **style: Any) -> None:
        self.figure.add_artist(Line2D(x, y, transform=self.points, **style))

    def axes(self, left: float, top: float, right: float, bottom: float) -> Axes:
        across, down = self.width, self.height
        axes = self.figure.add_axes(
            (left / across, 1 - bottom / down, (right - left) / across, (bottom - top) / down)
        )
        # Otherwise matplotlib measures every tick again, to place labels that we do not use.
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_label_coords(0, 0)
        return axes

    def chart(self, name: str, title: str, caption: str) -> Chart:
        stream = io.StringIO()
        undated = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        FigureCanvasSVG(self.figure).print_svg(stream, metadata=undated)
        # Inside one page, the figures' numbered groups and their style sheets would clash.
        svg = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>', "", stream.getvalue())
        svg = re.sub(r'(<[^<>]*(?: id="|href="#|url\(#))', rf"\g<1>{name}-", svg)
        svg = opening(name) + ' stroke-linejoin="round"' + svg.partition("<svg")[2]
        return Chart(name, svg, title, caption, self.width > NARROW)


@dataclass
class Series:
    """A line of a plot. With no `x` it is level, and with no `y` it is upright."""

    label: str
    x: Any
    y: Any
    style: dict[str, Any]
    spread: Any = None


def plot(
    series: Sequence[Series], x_label: str, y_label: str, wide: bool, scale: str = "count"
) -> tuple[Canvas, Axes]:
    """Lines with bands, over a key. The `scale` of x is "count", "linear" or "log"."""
    width, left, bottom = (WIDE if wide else NARROW), 62, (250 if wide else 205)
    key, x, y = [], 8.0, bottom + 52.0
    for line in (line for line in series if line.label):
        label = fitted(line.label, width - 44)
        if x > 8 and x + 26 + text_width(label) > width:
            x, y = 8, y + 16
        key.append((x, y, label, line.style))
        x += 42 + text_width(label)
    canvas = Canvas(width, y + 12)
    for x, y, label, style in key:
        canvas.line([x, x + 10, x + 20], [y] * 3, **(style | {"markevery": [1]}))
        canvas.text(x + 26, y, label)
    axes = canvas.axes(left, 16, width - 16, bottom)
    opacity = min(0.13, 0.36 / max(1, sum(line.spread is not None for line in series)))
    for depth, line in enumerate(series):
        style = {"zorder": 3 - depth / len(series)} | line.style
        if line.x is None:
            axes.axhline(line.y, **style)
        elif line.y is None:
            axes.axvline(line.x, **style)
        else:
            axes.plot(line.x, line.y, **style)
        if line.spread is not None and np.isfinite(line.spread).any():
            band = (line.x, line.y - line.spread, line.y + line.spread)
            axes.fill_between(*band, color=style["color"], alpha=opacity, linewidth=0)
    if scale == "log":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    elif scale == "count":
        steps = [1, 2, 5, 10]
        axes.xaxis.set_major_locator(
            MaxNLocator(width // 45, steps=steps, integer=True, min_n_ticks=1)
        )
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    canvas.text((left + width - 16) / 2, bottom + 29, x_label, "center", color=MUTED)
    canvas.text(13, (16 + bottom) / 2, fitted(y_label, bottom), "center", color=MUTED, rotation=90)
    return canvas, axes


def pen(place: int, n_points: int) -> dict[str, Any]:
    """The style of the line in this place. Markers tell lines apart in grey print too."""
    return {
        "color": COLOURS[place],
        "linewidth": 1.5,
        "marker": MARKERS[place],
        "markersize": 3.6,
        "markevery": max(1, n_points // 30),
    }


DASHED = {"color": INK, "linewidth": 0.9, "linestyle": (0, (5, 3))}
DOTTED = {"color": INK, "linewidth": 0.9, "linestyle": (0, (1, 2))}


def box(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
