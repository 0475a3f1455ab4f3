"""Sagas and events."""

__all__: list[str] = []


class SagaMethods:
    """Sagas and events."""
