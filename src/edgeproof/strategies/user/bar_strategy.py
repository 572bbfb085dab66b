"""What a user writes against for a rule that is called bar by bar."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol


@dataclass(kw_only=True, slots=True)
class Orders:
    """What a `BarStrategy` asks for. Prices and distances are in traded prices.

    It takes the order columns of a function, and they stand until others are returned.
    `stop_price` and `target_price` replace the stop and the target of the open trade, or of the
    one that these orders open. Given alone, they leave all else as it is.
    """

    position: float | None = None
    buy_stop: float | None = None
    sell_stop: float | None = None
    buy_limit: float | None = None
    sell_limit: float | None = None
    size: float | None = None
    exit: bool = False
    stop_loss: float | None = None
    take_profit: float | None = None
    trailing_stop: float | None = None
    stop_price: float | None = None
    target_price: float | None = None


class Fill(NamedTuple):
    """One fill, as `on_fill` is told of it before the bar in which it fell."""

    symbol: str
    price: float
    size: float
    """The change in the position, which is below zero for a sale."""
    position: float
    reason: str
    """`signal` for a market order, `entry`, or an `exit_reason`."""


class _Sums(Protocol):
    """What an account is read from. Its prices are levels, which do not jump at a roll."""

    row: int
    opened: int
    units: float
    entry: float
    yesterday: float

    @property
    def level(self) -> float: ...

    @property
    def profit(self) -> float: ...

    def shown(self, level: float) -> float: ...


class Account:
    """One instrument's position and profit, at the close of the bar.

    Profits are shares of the capital, after spreads, commissions and fees. They are in the
    instrument's own currency, and leave out carry, mark-ups, the cost of rolls and whole lots.

    Attributes:
        position: What has been filled, as a share of the capital.
        entry_price: The mean price paid for the open trade, or None if there is none.
        bars_held: How many bars have closed since the trade was opened.
        open_profit: The open trade's gain from its entry price to the close.
        profit: The gain since the first out-of-sample bar.
        profit_today: The gain since the last bar of the trading day before.
    """

    __slots__ = ("_books", "position")

    def __init__(self, books: _Sums) -> None:
        self._books = books
        self.position = 0.0

    @property
    def entry_price(self) -> float | None:
        return self._books.shown(self._books.entry) if self.position else None

    @property
    def bars_held(self) -> int:
        return self._books.row - self._books.opened if self.position else 0

    @property
    def open_profit(self) -> float:
        return self._books.units * (self._books.level - self._books.entry)

    @property
    def profit(self) -> float:
        return self._books.profit

    @property
    def profit_today(self) -> float:
        return self._books.profit - self._books.yesterday


class BarStrategy:
    """A rule that sees each bar and its own account. Its constructor's keywords may be a grid.

    Example:
        >>> class TimeStop(edgeproof.BarStrategy):
        ...     def on_bar(self, bar, account):
        ...         if account.bars_held >= 5:
        ...             return 0
        ...         if not account.position and bar.close > bar.open:
        ...             return edgeproof.Orders(position=1, stop_price=bar.low)
    """

    def on_bar(self, bar: Any, account: Account) -> float | Orders | None:
        """Give a position, `Orders`, or nothing to change nothing.

        `bar` has the columns that a function gets, as attributes.
        """
        raise NotImplementedError("a BarStrategy needs a method on_bar(self, bar, account).")

    def on_fill(self, fill: Fill) -> None:
        """Take note of a fill."""
