"""`make bench`: Earmark beside its baselines. docs/performance.md has the method."""
