"""slopes beside its peers, on made-up data. Run `python -m benchmarks --help`."""
