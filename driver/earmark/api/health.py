"""Health checks and metrics."""

__all__: list[str] = []


class HealthMethods:
    """Health checks and metrics."""
