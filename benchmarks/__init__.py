"""Speed and calibration, each measured beside a peer or a known truth. Run by `make bench`."""
