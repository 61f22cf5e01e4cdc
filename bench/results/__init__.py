"""The accuracy experiments: `python -m bench.results`."""
