from edgeproof import TrialResult
from edgeproof.report.html.trial_table import trial_table


def trial(family, parameters, **figures):
    spec = ",".join(f"{key}={value}" for key, value in parameters.items())
    strategy = f"{family}:{spec}" if spec else family
    names = {"trial": strategy, "instrument": "EURUSD", "strategy": strategy, "family": family}
    return TrialResult(parameters=parameters, **names, **figures)


def test_what_was_varied_has_a_column_and_the_rest_stays_in_the_name():
    results = [
        trial("smbr", {"delta": delta, "m": 3}, settings={"refit": refit})
        for delta, refit in (("20pip", "1d"), ("5pip", "30m"), ("100pip", "4h"))
    ]
    table = trial_table([*results, trial("buy-and-hold", {})], 4)
    assert table.parameters == ["delta", "refit"]
    assert [row.strategy for row in table.rows] == ["smbr:m=3"] * 3 + ["buy-and-hold"]
    orders = [[cell.order for cell in row.parameters] for row in table.rows]
    assert orders == [[1, 2], [0, 0], [2, 1], [None, None]]
    assert "Audited" not in table.figures


def test_a_row_is_told_from_a_twin_that_is_not_shown():
    twins = [trial("mine", {}, settings={"spread": size}, audited=False) for size in ("1bp", "2bp")]
    table = trial_table(twins, 1)
    (row,) = table.rows
    assert row.strategy == "mine (spread 1bp)"
    assert dict(zip(table.figures, row.figures, strict=True))["Audited"] == "no"
