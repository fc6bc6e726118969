# SPDX-License-Identifier: GPL-2.0
"""How far a median can be trusted, whatever the samples' distribution."""

import math
import statistics
from typing import NamedTuple, Sequence

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    median: float
    low: float
    high: float

    def is_within(self, share: float) -> bool:
        return (self.high - self.low) / 2 <= share * self.median

    def __str__(self) -> str:
        if math.isinf(self.high):
            return f"{self.median:.2f}"
        return f"{self.median:.2f} ({self.low:.2f} to {self.high:.2f})"


def estimate(samples: Sequence[float]) -> Estimate:
    """Fewer than six samples give no bounds.

    Each sample falls below the true median as a coin shows heads. So the
    binomial distribution says how many can be cut off at each end.
    """
    count = len(samples)
    ranked = [-math.inf, *sorted(samples), math.inf]
    cut, tail = 0, 1
    while 2 * tail / 2 ** count <= 1 - CONFIDENCE:
        cut += 1
        tail += math.comb(count, cut)
    return Estimate(statistics.median(samples), ranked[cut], ranked[-1 - cut])
