# SPDX-License-Identifier: GPL-2.0
"""Samples, their medians, and what those mean for the targets."""

import itertools
import math
import statistics
from dataclasses import dataclass
from typing import Iterator, Sequence

from .costs import COSTS
from .interval import Estimate, estimate
from .rig import TRANSPORTS
from .rows import Row, Sample, Target


@dataclass(frozen=True)
class Verdict:
    row: Row
    target: Target
    estimate: Estimate

    @property
    def word(self) -> str:
        _, low, high = self.estimate
        bound = self.target.bound
        if self.target.at_most:
            low, high, bound = -high, -low, -bound
        if low >= bound:
            return "met"
        return "MISSED" if high < bound else "unsure"

    @property
    def subject(self) -> str:
        against = self.target.against
        if against is None:
            return self.target.figure.replace("_", " ")
        return (f"{TRANSPORTS[self.row.transports[0]]} / "
                f"{TRANSPORTS.get(against, against)}")


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(lines: Sequence[Sequence[str]], left: int = 1) -> str:
    """A simple table of reStructuredText. Numbers follow the left columns."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    rule = ["=" * width for width in widths]
    return "\n".join("  ".join(
        cell.ljust(width) if index < left else cell.rjust(width)
        for index, (cell, width) in enumerate(zip(line, widths))).rstrip()
        for line in (rule, lines[0], rule, *lines[1:], rule))


class Results:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.samples: dict[str, dict[str, list[Sample]]] = {
            row.name: {} for row in rows}

    def add(self, row: Row, transport: str, sample: Sample) -> None:
        self.samples[row.name].setdefault(transport, []).append(sample)

    def values(self, row: str, transport: str,
               figure: str = "value") -> list[float]:
        return [sample[figure]
                for sample in self.samples.get(row, {}).get(transport, [])
                if figure in sample]

    def median(self, row: str, transport: str,
               figure: str = "value") -> float | None:
        values = self.values(row, transport, figure)
        return statistics.median(values) if values else None

    def _pairs(self, row: Row, target: Target) -> list[float]:
        """The target's figure in each round."""
        ours = self.values(row.name, row.transports[0], target.figure)
        if target.against is None:
            return ours
        theirs = (self.values(row.name, target.against)
                  if target.against in TRANSPORTS
                  else self.values(target.against, row.transports[0]))
        return [our / their for our, their in zip(ours, theirs)]

    def verdicts(self) -> Iterator[Verdict]:
        """One for each target whose figures were all measured."""
        for row in self.rows:
            for target in row.targets:
                if pairs := self._pairs(row, target):
                    yield Verdict(row, target, estimate(pairs))

    def unsettled(self, precision: float) -> set[str]:
        """The rows of which some ratio needs more rounds."""
        return {name for verdict in self.verdicts()
                if verdict.target.against
                and not verdict.estimate.is_within(precision)
                for name in (verdict.row.name, verdict.target.against)}

    def _cell(self, row: Row, transport: str) -> str:
        values = self.values(row.name, transport)
        if not values:
            return ""
        median = statistics.median(values)
        return f"{number(median)} ({(max(values) - min(values)) / median:.0%})"

    def _medians(self, rows: Sequence[Row]) -> str:
        used = {transport: name for transport, name in TRANSPORTS.items()
                if any(self.values(row.name, transport) for row in rows)}
        return table([["Row", "Work", "Unit", *used.values()], *(
            [row.name, row.title, row.unit,
             *(self._cell(row, transport) for transport in used)]
            for row in rows)], left=3)

    def _targets(self) -> str:
        return table([["Work", "Figure", "Pairs", "Median (95% interval)",
                       "Target", "Verdict"], *(
            [verdict.row.title, verdict.subject,
             str(len(self._pairs(verdict.row, verdict.target))),
             str(verdict.estimate),
             f"{'<=' if verdict.target.at_most else '>='} "
             f"{verdict.target.bound:g}", verdict.word]
            for verdict in self.verdicts())], left=2)

    def _costs(self, rows: Sequence[Row]) -> str:
        def cell(row: Row, transport: str, cost: str) -> str:
            median = self.median(row.name, transport, cost)
            return "" if median is None else number(round(median, 4))

        lines = [
            [f"{title}, {name}",
             *(cell(row, transport, cost) for row in rows)]
            for cost, title in COSTS.items()
            for transport, name in TRANSPORTS.items()]
        heading = ["For each datagram", *(row.name for row in rows)]
        columns = zip(heading, *(line for line in lines if any(line[1:])))
        kept = [column for column in columns if any(column[1:])]
        return table(list(zip(*kept))) if kept else ""

    def text(self) -> str:
        groups = [list(rows) for _, rows
                  in itertools.groupby(self.rows, lambda row: row.group)]
        return "\n\n".join(filter(None, (
            "Medians, and their range as a share of the median:",
            *map(self._medians, groups), self._targets(),
            *map(self._costs, groups))))

    def json(self) -> dict[str, object]:
        return {
            "rows": [{
                "name": row.name, "title": row.title, "unit": row.unit,
                "medians": {transport: self.median(row.name, transport)
                            for transport in self.samples[row.name]},
                "samples": self.samples[row.name],
            } for row in self.rows],
            "targets": [{
                "row": verdict.row.name, "figure": verdict.subject,
                "value": verdict.estimate.median,
                "interval": [end for end in verdict.estimate[1:]
                             if math.isfinite(end)],
                "bound": verdict.target.bound,
                "at_most": verdict.target.at_most, "verdict": verdict.word,
            } for verdict in self.verdicts()],
        }
