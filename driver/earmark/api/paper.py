"""The paper venue."""

__all__: list[str] = []


class PaperMethods:
    """The paper venue."""
