"""Curves, vols and swaptions."""
