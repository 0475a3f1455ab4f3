"""A mapping for a process that runs for months."""

from collections import OrderedDict
from typing import TypeVar

Value = TypeVar("Value")


class Memory(OrderedDict[str, Value]):
    """Forgets its oldest entries. Only for what may be forgotten, as it is at each restart."""

    def __init__(self, most_entries: int = 50_000) -> None:
        super().__init__()
        self._most_entries = most_entries

    def __setitem__(self, key: str, value: Value) -> None:
        super().__setitem__(key, value)
        if len(self) > self._most_entries:
            self.popitem(last=False)
