"""Results made elsewhere: reports, lists of trades, and tables of returns."""
