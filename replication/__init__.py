"""The five papers' claims, checked on real data. `python -m replication` writes the page."""
