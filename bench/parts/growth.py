"""One order with a long story, beside one with a tenth of it. Each figure is in milliseconds."""

import json
import statistics
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from bench.books import Books, Call, require
from bench.lab import Figures, Lab, Trials
from bench.workload import LIMIT, PRICE
from earmark.client.values import JsonText

_SHORT_STORIES = 5


class Story:
    """Calls about one acknowledged order of `length` shares. Every story leaves it filled."""

    def __init__(self, books: Books, length: int) -> None:
        [order] = ids = books.take_ids(1)
        books.acknowledge(ids, quantity=length)
        self.turns = range(length)
        self._call: Callable[..., Call] = partial(books.call, order=order)
        self._began = datetime.now(UTC)

    def fill(self, turn: int, quantity: int = 1) -> Call:
        at = self._at(turn)
        return self._call("report_fill", fill_id=f"f{turn}", quantity=quantity, price=PRICE, executed_at=at)

    def status(self, turn: int) -> Call:
        return self._call("report_status", filled_quantity=turn + 1, as_of=self._at(turn + 0.5))

    def correction(self, turn: int) -> Call:
        terms = {"quantity": 1, "price": PRICE - 1, "corrected_at": self._at(len(self.turns) + turn)}
        return self._call("report_correction", fill_id=f"f{turn}", correction_id=f"c{turn}", **terms)

    def amendment(self, turn: int) -> list[Call]:
        return [
            self._call("amend_order", amend_id=f"a{turn}", limit_price=LIMIT + 1 + turn),
            self._call("report_amended", amend_id=f"a{turn}", effective_at=self._at(turn)),
        ]

    def _at(self, turn: float) -> str:
        return (self._began + timedelta(microseconds=2 * turn)).isoformat()


def _fills(story: Story) -> list[Call]:
    return [story.fill(turn) for turn in story.turns]


def _statuses(story: Story) -> list[Call]:
    return [call for turn in story.turns for call in (story.fill(turn), story.status(turn))]


def _corrections(story: Story) -> list[Call]:
    return [story.correction(turn) for turn in story.turns]


def _overfills(story: Story) -> list[Call]:
    return [story.fill(0, len(story.turns)), *(story.fill(turn + 1) for turn in story.turns)]


def _amendments(story: Story) -> list[Call]:
    length = len(story.turns)
    return [*(call for turn in story.turns for call in story.amendment(turn)), story.fill(length, length)]


# Each story's calls, and whether one in each turn is held.
_STORIES: dict[str, tuple[Callable[[Story], list[Call]], bool]] = {
    "fills": (_fills, False),
    "statuses": (_statuses, False),
    "corrections": (lambda story: _fills(story) + _corrections(story), False),
    "held": (_overfills, True),
    "amendments": (_amendments, False),
    "corrected_statuses": (lambda story: _statuses(story) + _corrections(story), False),
    "early_corrections": (lambda story: _corrections(story) + _fills(story), True),
}


def trials(lab: Lab, round_number: int) -> Trials:
    if round_number >= lab.options.long_rounds:
        return {}
    return {name: partial(_measure, lab, name) for name in _STORIES}


def _measure(lab: Lab, name: str) -> Figures:
    length = lab.options.story
    with lab.books("small") as books:
        _tell(books, name, length // 10)  # Warms up.
        short = statistics.median(_tell(books, name, length // 10) for _ in range(_SHORT_STORIES))
        long = _tell(books, name, length)
        while name == "held" and (incidents := books.earmark.open_incidents(limit=1)):
            books.earmark.resolve_incident(incidents[0].incident_id, "dismiss", "made by the benchmark")
        books.settle()
    return {"short": short, "long": long}


def _tell(books: Books, name: str, length: int) -> float:
    """As one batch, so that the time is that for which the account is locked, with one commit in it."""
    calls, held = _STORIES[name]
    batch = JsonText(json.dumps(calls(Story(books, length))))
    began = time.perf_counter()
    results = books.earmark.batch(batch)
    elapsed = time.perf_counter() - began
    outcomes = Counter(result.outcome for result in results)
    require(f"errors and held reports of {name}", (outcomes["error"], outcomes["held"]), (0, held * length))
    books.orders["filled"] += 1
    return 1000 * elapsed
