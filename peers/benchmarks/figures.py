"""What is measured of a case, and what follows from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

ROUNDS = 6
SECONDS_A_ROUND = 0.05
LEAST_RUNS = 3
OURS = "opsmith"


@dataclass
class Row:
    name: str
    # By contender. One that refuses the case, or gives other values, is left out.
    seconds: dict[str, float]
    # The seconds that the hardware needs at least.
    limit: float

    def speed_up(self) -> float | None:
        """Over the best peer."""
        theirs = [seconds for name, seconds in self.seconds.items() if name != OURS]
        return min(theirs) / self.seconds[OURS] if theirs and OURS in self.seconds else None


def limit(facts: dict[str, Any], hardware: dict[str, Any]) -> float:
    """The seconds for a case's arithmetic, or to move its operands and result once if that is more."""
    sizes, rates = np.transpose(hardware["bytes"])
    rate = np.interp(np.log(facts["bytes"]), np.log(sizes), rates)
    return float(max(facts["flops"] / hardware["flops"], facts["bytes"] / rate))
