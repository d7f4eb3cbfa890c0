"""Charts as inline SVG. Positions are percentages, so a chart fits any width while its text,
lines and dots keep their size. Colours come from classes in the stylesheet."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from parcelworth.report.formats import short

MOST_TICKS = 6
GRID = 1000  # paths cannot take percentages, so they are drawn on a grid that is stretched


def element(tag: str, content: str = "", **attributes: Any) -> Markup:
    """Text is escaped, unless it is Markup. `class_` and `aria_label` are class and aria-label."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for name, value in attributes.items()
    )
    return Markup(f"<{tag}{written}>{escape(content)}</{tag}>")


def at(share: float) -> str:
    return f"{100 * share:.2f}%"


def round_below(number: float) -> float:
    """The largest of 1, 2, 5, 10, 20 and so on that is no greater."""
    power = 10.0 ** math.floor(math.log10(number))
    return next((step * power for step in (5, 2) if step * power <= number), power)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    log: bool = False
    spell: Callable[[float], str] = short
    marks: Sequence[tuple[float, str]] | None = None  # in place of round numbers

    @classmethod
    def around(cls, *numbers: ArrayLike, log: bool = False, **rest: Any) -> "Axis":
        """An axis that holds all these numbers, with a little room."""
        every = np.concatenate([np.ravel(np.asarray(part, float)) for part in numbers])
        every = np.log(every[every > 0]) if log else every
        low, high = np.nanmin(every), np.nanmax(every)
        room = 0.05 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * (abs(high) or 1)
        ends = np.array([low - room, high + room])
        low, high = np.exp(ends) if log else ends
        return cls(float(low), float(high), log=log, **rest)

    def share(self, numbers: ArrayLike) -> Any:
        """How far along the axis the numbers lie, from 0 to 1."""
        bend: Any = np.log if self.log else np.asarray
        return (bend(numbers) - bend(self.low)) / (bend(self.high) - bend(self.low))

    def ticks(self) -> Sequence[tuple[float, str]]:
        if self.marks is not None:
            return self.marks
        if self.log and self.high > 5 * self.low:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)))
            for steps in ((1, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
                found = [step * 10.0**power for power in powers for step in steps]
                found = [tick for tick in found if self.low <= tick <= self.high]
                if len(found) <= MOST_TICKS:
                    break
            found = found[:: math.ceil(len(found) / MOST_TICKS)]
        else:
            step = round_below((self.high - self.low) / 2.4)
            found = [
                step * i for i in range(math.ceil(self.low / step), int(self.high // step) + 1)
            ]
        return [(tick, self.spell(tick)) for tick in found]


@dataclass
class Plot:
    """Marks between two axes. Each method adds some, and returns the plot."""

    x: Axis
    y: Axis
    description: str  # for those who cannot see it
    shape: str = "plot"  # the class that sizes it
    paths: list[Markup] = field(default_factory=list)
    above: list[Markup] = field(default_factory=list)

    def dots(self, x: ArrayLike, y: ArrayLike, style: str = "dot") -> "Plot":
        return self._path("".join(f"M{point}h0" for point in self._points(x, y)), style)

    def cloud(self, x: ArrayLike, y: ArrayLike) -> "Plot":
        """Many faint dots. One path has one opacity, so only layers show where they crowd."""
        x, y, layers = np.asarray(x), np.asarray(y), 8
        for layer in range(layers):
            self.dots(x[layer::layers], y[layer::layers], "cloud" if len(x) > 300 else "cloud few")
        return self

    def line(self, x: ArrayLike, y: ArrayLike, style: str = "line") -> "Plot":
        return self._path("M" + " ".join(self._points(x, y)), style)

    def level(self, y: float) -> "Plot":
        return self.line([self.x.low, self.x.high], [y, y], "guide")

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, style: str = "band") -> "Plot":
        return self._path(
            "M" + " ".join(self._points(x, low) + self._points(x, high)[::-1]) + "z", style
        )

    def whiskers(self, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> "Plot":
        ends = zip(self._points(x, low), self._points(x, high), strict=True)
        return self._path("".join(f"M{bottom} {top}" for bottom, top in ends), "whisker")

    def cells(self, x: ArrayLike, y: ArrayLike, side: float, style: str) -> "Plot":
        """Squares, by their lower left corners."""
        x, y = np.asarray(x), np.asarray(y)
        corners = [
            self._points(x + i * side, y + j * side) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
        ]
        return self._path("".join(f"M{' '.join(c)}z" for c in zip(*corners, strict=True)), style)

    def label(self, x: float, y: float, text: str, style: str = "", **shift: str) -> "Plot":
        self.above.append(
            element("text", text, **self._place(x, y, "x", "y"), class_=style, **shift)
        )
        return self

    def pin(self, x: float, y: float, text: str, style: str) -> "Plot":
        self.above.append(element("circle", **self._place(x, y, "cx", "cy"), r=9, class_=style))
        return self.label(x, y, text, "pin-label", dy="0.36em")

    def scale_bar(self, spell: Callable[[float], str]) -> "Plot":
        width, height = self.x.high - self.x.low, self.y.high - self.y.low
        x, y, bar = self.x.low + 0.04 * width, self.y.low + 0.04 * height, round_below(width / 3)
        self.line([x, x + bar], [y, y], "scale").label(x, y, spell(bar), dy="-0.5em")
        return self.label(self.x.high - 0.04 * width, y, "north ↑", "end")

    def __html__(self) -> str:
        stretched = {"viewBox": f"0 0 {GRID} {GRID}", "preserveAspectRatio": "none"}
        drawing = element("svg", Markup().join(self.paths), **stretched, overflow="hidden")
        parts = Markup().join([*self._axes(), drawing, *self.above])
        chart = element("svg", parts, role="img", aria_label=self.description)
        return element("div", chart, class_=f"chart {self.shape}")

    def _axes(self) -> list[Markup]:
        parts = []
        for tick, text in self.y.ticks():
            y = at(1 - self.y.share(tick))
            parts.append(element("line", x1=0, x2="100%", y1=y, y2=y, class_="rule"))
            parts.append(element("text", text, x=-6, y=y, dy="0.35em", class_="end"))
        for tick, text in self.x.ticks():
            x = at(self.x.share(tick))
            parts.append(element("line", x1=x, x2=x, y1=0, y2="100%", class_="rule faint"))
            parts.append(element("text", text, x=x, y="100%", dy="1.4em", class_="middle"))
        if self.x.title:
            parts.append(
                element("text", self.x.title, x="50%", y="100%", dy="3em", class_="middle")
            )
        if self.y.title:
            parts.append(element("text", self.y.title, x=-44, y=-10))
        return parts

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        shares = np.column_stack([self.x.share(x), 1 - self.y.share(y)])
        points = np.rint(GRID * shares.clip(-9, 9)).astype(int)
        return [f"{across},{down}" for across, down in points.tolist()]

    def _place(self, x: float, y: float, *names: str) -> dict[str, str]:
        return dict(zip(names, (at(self.x.share(x)), at(1 - self.y.share(y))), strict=True))

    def _path(self, steps: str, style: str) -> "Plot":
        self.paths.append(element("path", d=steps, class_=style))
        return self


def map_of(east: ArrayLike, north: ArrayLike, description: str, room: float = 1.1) -> Plot:
    """A square plot, true to scale, that holds these points."""
    half = room * max(np.ptp(east), np.ptp(north)) / 2 or 50
    middles = (float(np.min(along) + np.max(along)) / 2 for along in (east, north))
    x, y = (Axis(middle - half, middle + half, marks=()) for middle in middles)
    return Plot(x, y, description, "map")


def bar(start: float, end: float, style: str = "") -> Markup:
    """One bar for a table's cell. Its ends are shares of the cell's width."""
    left, width = at(min(start, end)), at(max(abs(end - start), 0.003))
    shape = element("rect", x=left, width=width, y="15%", height="70%", rx=1.5, class_=style)
    return element("svg", shape, class_="bar", aria_hidden="true")
