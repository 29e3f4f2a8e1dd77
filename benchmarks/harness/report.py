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

    def quantity(self) -> str:
        return "memory" if self.unit == "MiB" else "time" if self.at_most else "speed"

    def ratios(self) -> list[float]:
        """Our quantity over the peer's."""
        costs = [ours / peer for ours, peer in zip(self.ours, self.peer)]
        return [1 / cost for cost in costs] if self.quantity() == "speed" else costs

    def target(self) -> float | None:
        return self.at_most or self.at_least

    def verdict(self) -> str:
        ratio, target = median(self.ratios()), self.target()
        if target is None:
            return ""
        return "met" if (ratio <= target if self.at_most else ratio >= target) else "missed"

    def summary(self) -> str:
        return f"{_ratio(median(self.ratios()))} of the {self.quantity()}"


def _ratio(value: float) -> str:
    """Near 1 a target may hang on the third decimal."""
    return f"{value:.{0 if value >= 100 else 1 if value >= 20 else 2 if value >= 1.1 else 3}f}"


def _figure(costs: Sequence[float], unit: str) -> str:
    value = 1e6 / median(costs) if unit == "samples/s" else median(costs)
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table(results: Sequence[Result]) -> str:
    lines = [
        "| work | ours | against | theirs | ratio: median (least to most) | rounds | target | |",
        "|---|--:|---|--:|---|--:|---|---|",
    ]
    for row in results:
        ratios = row.ratios()
        bound = "at most" if row.at_most else "at least"
        cells = [
            row.work,
            _figure(row.ours, row.unit),
            row.against,
            _figure(row.peer, row.unit),
            f"{row.summary()} ({_ratio(min(ratios))} to {_ratio(max(ratios))})",
            str(len(ratios)),
            f"{bound} {row.target():g}" if row.target() else "",
            row.verdict(),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def plot(groups: Sequence[Sequence[Result]]) -> str:
    """One line for each row: its median ratio as a dot, its spread, and the range that meets its target."""
    left, right, top, step, gap, lowest, highest = 400, 800, 76, 20, 10, -2, 4
    bottom = top + sum(step * len(group) + gap for group in groups)

    def x(ratio: float) -> float:
        power = min(highest, max(lowest, math.log2(ratio)))
        return round(left + (power - lowest) / (highest - lowest) * (right - left), 1)

    def text(at: float, y: float, words: object, style: str) -> str:
        return f'<text x="{at}" y="{y}" {style}>{escape(str(words))}</text>'

    legend = "The dot is the median and the line the spread. The green band is the target, and orange misses it."
    shades, marks, y = [], [], top + step // 2
    for group in groups:
        for row in group:
            ratios, colour = row.ratios(), "#d55e00" if row.verdict() == "missed" else "#0072b2"
            if target := row.target():
                shades.append(f'<path d="M{x(target)} {y}H{left if row.at_most else right}"/>')
            marks += [
                text(left - 12, y + 4, f"{row.work}, against {row.against}", 'text-anchor="end"'),
                f'<path d="M{x(min(ratios))} {y}H{x(max(ratios))}" stroke="{colour}" stroke-width="2"/>',
                f'<circle cx="{x(median(ratios))}" cy="{y}" r="4" fill="{colour}"/>',
                text(right + 12, y + 4, row.summary(), f'fill="{colour}"'),
            ]
            y += step
        y += gap
    axis = []
    for power in range(lowest, highest + 1):
        at, label = x(2**power), f"1/{2**-power}" if power < 0 else f"{2**power}{'+' * (power == highest)}"
        axis.append(f'<path d="M{at} {top - 6}V{bottom - gap}" stroke="{"#ccc" if power else "#555"}"/>')
        axis.append(text(at, top - 12, label, 'text-anchor="middle"'))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 {bottom}" font-family="sans-serif"'
        ' font-size="12"><rect width="100%" height="100%" fill="white"/>',
        text(12, 22, "Ours as a ratio of what it is compared with", 'font-size="15" font-weight="bold"'),
        text(12, 40, legend, 'fill="#555"'),
        '<g stroke="#d5efdc" stroke-width="14">',
        *shades,
        "</g>",
        *axis,
        *marks,
    ]
    return "\n".join([*parts, "</svg>\n"])
