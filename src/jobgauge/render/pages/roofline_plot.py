"""A roofline laid out on logarithmic axes, for an SVG."""

import math
from statistics import median
from typing import NamedTuple

from jobgauge.analysis.drawing.roofline import Roofline
from jobgauge.analysis.wording import number, percent, quantity
from jobgauge.model.ceilings import Ceilings

WIDTH, HEIGHT = 440, 270
LEFT, RIGHT, TOP, BOTTOM = 66, WIDTH - 16, 10, HEIGHT - 40
_MOST_TICKS = 6
_ABOVE_CEILING = 1.1  # ceilings are measured too, so a job may pass them a little


class Roof(NamedTuple):
    points: str
    label: str
    is_highest: bool


class RooflinePlot(NamedTuple):
    dots: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    roofs: list[Roof]
    words: str
    size: tuple[int, int] = (WIDTH, HEIGHT)
    frame: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)


class _Axis:
    """Whole decades, with room around the values."""

    def __init__(self, values: list[float], first: int, last: int) -> None:
        self.low = math.floor(math.log10(min(values)) - 0.2)
        self.high = math.ceil(math.log10(max(values)) + 0.2)
        self._first, self._last = first, last

    def at(self, value: float) -> float:
        share = (math.log10(value) - self.low) / (self.high - self.low)
        return round(self._first + share * (self._last - self._first), 1)

    @property
    def ticks(self) -> list[float]:
        step = -(-(self.high - self.low) // _MOST_TICKS)
        return [10.0**power for power in range(self.low, self.high + 1, step)]


def roofline_plot(roofline: Roofline) -> RooflinePlot:
    ceilings = roofline.ceilings or Ceilings("", None, None, None)
    named = (
        ("Vector peak", ceilings.simd_flops_per_second),
        ("Scalar peak", ceilings.scalar_flops_per_second),
    )
    peaks, bandwidth = {name: peak for name, peak in named if peak}, ceilings.memory_bytes_per_second
    intensities = [point.flops_per_byte for point in roofline.points]
    rates = [point.flops_per_second for point in roofline.points]
    knees = [peak / bandwidth for peak in peaks.values()] if bandwidth else []
    x = _Axis(intensities + knees, LEFT, RIGHT)
    y = _Axis([*rates, *peaks.values(), *([bandwidth * min(intensities)] if bandwidth else [])], BOTTOM, TOP)

    def roof(label: str, peak: float) -> Roof:
        first, last = 10.0**x.low, 10.0**x.high
        corners = [(first, peak), (last, peak)]
        if bandwidth:
            start, knee = max(first, 10.0**y.low / bandwidth), min(last, peak / bandwidth)
            corners = [(start, start * bandwidth), (knee, knee * bandwidth)]
            corners += [(last, peak)] if peaks else []
        points = " ".join(f"{x.at(across)},{y.at(up)}" for across, up in corners)
        return Roof(points, label, peak >= max(peaks.values(), default=0))

    roofs = [roof(f"{name}: {quantity(peak, 'F/s')}", peak) for name, peak in peaks.items()]
    if bandwidth and not peaks:
        roofs = [roof("Memory's limit", 10.0**y.high)]
    return RooflinePlot(
        [(x.at(across), y.at(up)) for across, up in zip(intensities, rates, strict=True)],
        [(x.at(tick), f"{tick:g}") for tick in x.ticks],
        [(y.at(tick), quantity(tick, "F/s").replace(".0 ", " ")) for tick in y.ticks],
        roofs,
        _in_words(median(intensities), median(rates), ceilings),
    )


def _in_words(intensity: float, rate: float, ceilings: Ceilings) -> str:
    words = f"A node typically did {quantity(rate, 'F/s')}, at {number(intensity)} operations per byte."
    peak, bandwidth = ceilings.simd_flops_per_second, ceilings.memory_bytes_per_second
    if not (peak and bandwidth):
        return words
    share = rate / min(peak, intensity * bandwidth)
    if share > _ABOVE_CEILING:
        return f"{words} That is above the ceilings, which may not describe these nodes."
    bound = "memory bandwidth" if intensity * bandwidth < peak else "the vector peak"
    return f"{words} That is {percent(share)} of what {bound} allows there."
