"""The table of cases: for each op, a function from seeded data to uses of it."""

from . import elementwise, indexing, layout, networks, reductions
from .table import CASES, ChannelsFirst, Data, Use

__all__ = [
    "CASES",
    "ChannelsFirst",
    "Data",
    "Use",
    "elementwise",
    "indexing",
    "layout",
    "networks",
    "reductions",
]
