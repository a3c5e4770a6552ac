"""Programs with control flow and state. Importing a module adds its cases to the table."""

from . import control, drawn, lists, state
from .table import CASES, Case

__all__ = ["CASES", "Case", "control", "drawn", "lists", "state"]
