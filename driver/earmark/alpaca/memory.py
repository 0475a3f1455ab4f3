"""A mapping for a process that runs for months."""

from collections import OrderedDict
from typing import TypeVar

Value = TypeVar("Value")

_MOST_ENTRIES = 50_000


class Memory(OrderedDict[str, Value]):
    """Forgets its oldest entries. Only for what may be forgotten, as it is at each restart."""

    def __setitem__(self, key: str, value: Value) -> None:
        super().__setitem__(key, value)
        if len(self) > _MOST_ENTRIES:
            self.popitem(last=False)
