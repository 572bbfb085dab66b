"""Forecasts, scenarios and gap filling for several related series."""
