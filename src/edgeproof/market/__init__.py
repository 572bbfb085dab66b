"""Market data: its types, readers and simulators."""
