"""Benchmarks: run each as `python -m bench.NAME` from the checkout. They print the tables under docs/."""
