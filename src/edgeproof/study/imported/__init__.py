"""Trials that were run elsewhere, and join the engine at their returns."""
