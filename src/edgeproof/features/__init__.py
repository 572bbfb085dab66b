"""Clocks, which reduce quotes to decision events, and the features made from those events."""
