"""The table and the plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from statistics import median


@dataclass(frozen=True)
class Result:
    """A row's costs, round by round."""

    work: str
    against: str
    unit: str
    at_least: float | None
    at_most: float | None
    ours: list[float]
    peer: list[float]

    def speeds(self) -> list[float]:
        return [peer / ours for ours, peer in zip(self.ours, self.peer)]

    def needed_speed(self) -> float | None:
        return 1 / self.at_most if self.at_most else self.at_least

    def verdict(self) -> str:
        needed = self.needed_speed()
        return "" if needed is None else "met" if median(self.speeds()) >= needed else "missed"


def _figure(costs: Sequence[float], unit: str) -> str:
    value = 1e6 / median(costs) if unit == "samples/s" else median(costs)
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table(results: Sequence[Result]) -> str:
    lines = [
        "| work | ours | against | theirs | ratio: median (least to most) | rounds | target | |",
        "|---|--:|---|--:|---|--:|---|---|",
    ]
    for row in results:
        what = "memory" if row.unit == "MiB" else "time" if row.at_most else "speed"
        ratios = row.speeds() if what == "speed" else [1 / speed for speed in row.speeds()]
        bound = "at most" if row.at_most else "at least"
        cells = [
            row.work,
            _figure(row.ours, row.unit),
            row.against,
            _figure(row.peer, row.unit),
            f"{median(ratios):.2f} of the {what} ({min(ratios):.2f} to {max(ratios):.2f})",
            str(len(ratios)),
            f"{bound} {row.at_most or row.at_least:g}" if row.needed_speed() else "",
            row.verdict(),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def plot(results: Sequence[Result]) -> str:
    """One line for each row: the median speed ratio as a dot, its spread, and the target's tick."""
    left, right, top, step, lowest, highest = 440, 880, 56, 20, -4, 6
    bottom = top + step * len(results)

    def x(ratio: float) -> float:
        power = min(highest, max(lowest, math.log2(ratio)))
        return round(left + (power - lowest) / (highest - lowest) * (right - left), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {bottom + 10}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="20" font-size="14">Times as fast as the peer: median, spread, and the'
        " target as a tick. Orange misses it.</text>",
    ]
    for power in range(lowest, highest + 1):
        at, label = x(2**power), f"1/{2**-power}" if power < 0 else 2**power
        parts.append(f'<path d="M{at} {top - 8}V{bottom}" stroke="{"#ddd" if power else "#555"}"/>')
        parts.append(f'<text x="{at}" y="{top - 14}" text-anchor="middle">{label}</text>')
    for index, row in enumerate(results):
        y, speeds = top + step * index + step // 2, row.speeds()
        colour = "#d55e00" if row.verdict() == "missed" else "#0072b2"
        label = escape(f"{row.work}, against {row.against}")
        parts.append(f'<text x="{left - 10}" y="{y + 4}" text-anchor="end">{label}</text>')
        parts.append(f'<path d="M{x(min(speeds))} {y}H{x(max(speeds))}" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<circle cx="{x(median(speeds))}" cy="{y}" r="4" fill="{colour}"/>')
        if needed := row.needed_speed():
            parts.append(f'<path d="M{x(needed)} {y - 7}v14" stroke="black" stroke-width="2"/>')
    return "\n".join([*parts, "</svg>\n"])
