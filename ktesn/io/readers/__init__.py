"""A module for each format. Its `read` takes a `Source` and a `Collector`."""
