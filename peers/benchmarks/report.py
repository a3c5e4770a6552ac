"""Figures as a Markdown table and as an SVG chart."""

import math
from statistics import geometric_mean
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from benchmarks.figures import OURS, Row
from benchmarks.peers import PEERS

CONTENDERS = [*PEERS, OURS]
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = dict(zip(CONTENDERS, ["#e69f00", "#cc79a7", "#56b4e9", "#009e73", "#000"], strict=True))
LABELS, PLOT, LINE = 330, 480, 18


def microseconds(seconds: float | None) -> str:
    return "–" if seconds is None else f"{seconds * 1e6:,.{int(seconds < 1e-4)}f}"


def table(rows: list[Row]) -> str:
    columns = [*CONTENDERS, "Over the best peer", "Limit", "Limit / opsmith"]
    lines = [f"| µs | {' | '.join(columns)} |", "|---" + "|--:" * len(columns) + "|"]
    for row in rows:
        cells = [microseconds(row.seconds.get(name)) for name in CONTENDERS]
        speed_up, ours = row.speed_up(), row.seconds.get(OURS)
        cells += [f"{speed_up:.2f}x" if speed_up else "–", microseconds(row.limit)]
        cells += [f"{row.limit / ours:.0%}" if ours else "–"]
        lines.append(f"| {row.name} | {' | '.join(cells)} |")
    if ratios := [ratio for row in rows if (ratio := row.speed_up())]:
        mean = geometric_mean(ratios)
        lines += ["", f"Over the best peer: geometric mean {mean:.2f}x, least {min(ratios):.2f}x."]
    return "\n".join(lines)


def chart(rows: list[Row]) -> str:
    """A line for each case, and on it each contender's time as a multiple of the hardware limit."""
    powers = [math.log2(seconds / row.limit) for row in rows for seconds in row.seconds.values()]
    least, most = math.floor(min([0, *powers])), math.ceil(max([1, *powers]))
    width, bottom = LABELS + PLOT + LINE, (len(rows) + 2) * LINE
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", style="font: 12px sans-serif")
    svg.set("viewBox", f"0 0 {width} {bottom + 3 * LINE}")

    def add(tag: str, text: str = "", **attrs: object) -> None:
        named = {name.replace("_", "-"): str(value) for name, value in attrs.items()}
        SubElement(svg, tag, named).text = text

    def place(power: float) -> int:
        return round(LABELS + PLOT * (power - least) / (most - least))

    add("rect", width="100%", height="100%", fill="#fff")
    for at, (name, colour) in enumerate(COLOURS.items()):
        x = 2 * LINE + at * width // len(COLOURS)
        add("text", f"● {name}", x=x, y=LINE, fill=colour)
    for power in range(0, most + 1, 1 + most // 10):
        x = place(power)
        add("line", x1=x, x2=x, y1=1.5 * LINE, y2=bottom, stroke="#ddd" if power else "#000")
        add("text", f"{2**power}x", x=x, y=bottom + LINE, text_anchor="middle")
    caption = "Time, as a multiple of the hardware limit"
    add("text", caption, x=LABELS + PLOT // 2, y=bottom + 2 * LINE, text_anchor="middle")
    for at, row in enumerate(rows):
        y = (at + 2) * LINE
        add("text", row.name, x=LABELS - LINE // 2, y=y + 4, text_anchor="end")
        add("line", x1=LABELS, x2=LABELS + PLOT, y1=y, y2=y, stroke="#eee")
        for name, seconds in row.seconds.items():
            add("circle", cx=place(math.log2(seconds / row.limit)), cy=y, r=4, fill=COLOURS[name])
    indent(svg)
    return tostring(svg, "unicode") + "\n"
