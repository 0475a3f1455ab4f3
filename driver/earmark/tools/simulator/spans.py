"""When a call took effect. With threads that is known only to lie between its start and its commit."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from earmark.tools.simulator.recorder import Entry


class Span(NamedTuple):
    """Two readings of the journal's counter."""

    began: float
    ended: float

    def precedes(self, other: "Span") -> bool:
        """Whether it had committed when the other began."""
        return self.ended < other.began

    def overlaps(self, other: "Span") -> bool:
        """Whether either may have taken effect first."""
        return not self.precedes(other) and not other.precedes(self)


NEVER = Span(math.inf, math.inf)


def span_of(*repeats: Entry) -> Span:
    """That of the one which took effect, among the repeats of a call."""
    return (
        Span(min(each.began for each in repeats), min(each.ended for each in repeats)) if repeats else NEVER
    )


def repeats_of(entries: Iterable[Entry], function: str, *ids: str) -> list[list[Entry]]:
    """The calls of a function, grouped by the arguments that tell a repeat."""
    groups: dict[tuple[str, ...], list[Entry]] = {}
    for entry in entries:
        if entry.call["call"] == function:
            groups.setdefault(tuple(entry.call.get(name) or "" for name in ids), []).append(entry)
    return list(groups.values())
