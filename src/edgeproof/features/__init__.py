"""Clocks, which reduce quotes to decision points, and the features made from those points."""
