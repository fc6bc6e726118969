# SPDX-License-Identifier: GPL-2.0
"""A bar chart in SVG: a panel for each row that compares transports."""

import statistics
from html import escape
from typing import Iterator

from .results import Results, number
from .rig import TRANSPORTS
from .rows import Row

COLOURS = {"rdg": "#0072b2", "rds": "#e69f00", "verbs": "#777",
           "rdg-tcp": "#0072b2", "rds-tcp": "#e69f00", "tcp": "#bbb",
           "release": "#56b4e9"}
COLUMNS = 2
MARGIN = 16
TOP = 66
PANEL_WIDTH = 390
PANEL_HEIGHT = 124
LABEL_WIDTH = 76
BAR_WIDTH = 228
LINE = 19


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def panel(results: Results, row: Row) -> Iterator[str]:
    bars = {transport: values for transport in TRANSPORTS
            if (values := results.values(row.name, transport))}
    scale = BAR_WIDTH / max(max(values) for values in bars.values())
    unit = "per second" if row.unit == "/s" else f"{row.unit}, less is better"

    yield text(0, 0, f"{row.title} ({unit})", ' font-weight="bold"')
    for line, (transport, values) in enumerate(bars.items(), 1):
        y = line * LINE
        median = statistics.median(values)
        low, high = (LABEL_WIDTH + scale * end(values) for end in (min, max))
        yield text(0, y, TRANSPORTS[transport])
        yield (f'<rect x="{LABEL_WIDTH}" y="{y - 11}" height="14" '
               f'width="{scale * median:.1f}" fill="{COLOURS[transport]}"/>')
        yield f'<path d="M{low:.1f} {y - 4}H{high:.1f}" stroke="#000"/>'
        yield text(high + 6, y, number(median))


def chart(results: Results, method: str) -> str:
    rows = [row for row in results.rows if len(results.samples[row.name]) > 1]
    width = MARGIN + COLUMNS * PANEL_WIDTH
    height = TOP + -(-len(rows) // COLUMNS) * PANEL_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">',
        "<!-- SPDX-License-Identifier: GPL-2.0 -->",
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(MARGIN, 22, method),
        text(MARGIN, 38, "Bars are medians, and lines the range. "
             "Each panel has its own scale.")]
    for index, row in enumerate(rows):
        down, across = divmod(index, COLUMNS)
        parts += [f'<g transform="translate({MARGIN + across * PANEL_WIDTH} '
                  f'{TOP + down * PANEL_HEIGHT})">',
                  *panel(results, row), "</g>"]
    return "\n".join([*parts, "</svg>\n"])
