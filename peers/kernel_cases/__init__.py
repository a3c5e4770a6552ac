"""The table of cases: for each op, a function from seeded data to uses of it."""

from . import arranging, backward, elementwise, indexing, layout, networks, reductions, vision
from .table import CASES, ChannelsFirst, Data, Use

__all__ = [
    "CASES",
    "ChannelsFirst",
    "Data",
    "Use",
    "arranging",
    "backward",
    "elementwise",
    "indexing",
    "layout",
    "networks",
    "reductions",
    "vision",
]
