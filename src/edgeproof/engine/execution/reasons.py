"""Why a fill was made. A reason is kept as its place in `FILL_REASONS`."""

EXIT_REASONS = ("signal", "stop_loss", "take_profit", "trailing_stop", "flat_at", "end")
SIGNAL, STOP_LOSS, TAKE_PROFIT, TRAILING_STOP, FLAT_AT, END = range(len(EXIT_REASONS))
FILL_REASONS = (*EXIT_REASONS, "entry", "roll")
ENTRY, ROLL = range(len(EXIT_REASONS), len(FILL_REASONS))
HELD = -1
"""It stands for a reason where a trade has not ended."""
