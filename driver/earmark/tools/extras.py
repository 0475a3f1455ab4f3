"""Says which extra to install, where a library that only some users need is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from earmark.errors import EarmarkError


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Put this around the imports that the extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EarmarkError(
            f"this needs {error.name}, which is not installed",
            f"pip install 'pg-earmark[{name}]', or in a checkout '.[{name}]'",
        ) from error
