"""Run the model and the engine side by side, and cut a disagreement down to the calls that it needs."""

from fractions import Fraction

import psycopg

from model.books import Books
from model.engine import NO_SUCH, as_json
from model.values import Between, decimal

VERSIONED = ("state", "quantity", "filled_quantity", "limit_price", "reserved", "reserved_quantity", "spent")


def shown(value):
    if isinstance(value, Between):
        return f"{shown(value.low)} to {shown(value.high)}"
    return decimal(value) if isinstance(value, Fraction) else value


def differences(expected, actual, where=""):
    """Where the engine departs from the model. A row may have more columns, but no view more rows."""
    if not (isinstance(expected, dict) and isinstance(actual, dict)):
        return [] if expected == actual else [f"{where}: model {shown(expected)}, engine {actual}"]
    found = [
        f"{where} {key}: only in the engine"
        for key in actual
        if isinstance(key, tuple) and key not in expected
    ]
    for key, value in expected.items():
        if isinstance(key, tuple) and key not in actual:
            found.append(f"{where} {key}: only in the model")
        else:
            found += differences(value, actual.get(key), f"{where} {key}")
    return found


class Lockstep:
    def __init__(self, engine):
        self.engine, self.books, self.tape = engine, Books(), []

    def addressed(self, call):
        """A call with the engine's own id in the place of the model's name for a message or an incident."""
        call = dict(call)
        for argument, view in (("message_id", "messages"), ("incident_id", "incidents")):
            if argument in call:
                call[argument] = self.books.seen.get(view, {}).get(call[argument], NO_SUCH)[argument]
        return call

    def step(self, call):
        self.tape.append(call)
        books = self.books
        actual = self.engine.run(self.addressed(call))
        books.coming = self.engine.views()
        expected = books.run(call)
        found = differences(expected, actual, "result") + differences(books.views(), books.coming)
        for name, before in books.seen.get("orders", {}).items():
            after = books.coming["orders"][name]
            if after["version"] < before["version"] + any(before[c] != after[c] for c in VERSIONED):
                found.append(f"{name} changed, and its version did not rise")
        books.seen = books.coming
        assert not found, "\n".join(found)
        return expected


def disagreement(engine, tape):
    """What goes wrong first, and the calls up to there; or None."""
    with engine.trial():
        lockstep = Lockstep(engine)
        try:
            for call in tape:
                lockstep.step(call)
        except (AssertionError, psycopg.Error) as error:
            lockstep.engine.conn.execute("rollback; begin")
            return str(error), lockstep.tape
    return None


def shortest(tape, fails):
    """Drop calls, in ever smaller runs, for as long as the tape still fails."""
    size = len(tape)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(tape), size)):
            if fails(shorter := tape[:start] + tape[start + size :]):
                tape = shorter
    return tape


def written(tape):
    return "\n".join(as_json(call) for call in tape)


def explained(engine, tape):
    problem, tape = disagreement(engine, tape)
    tape = shortest(tape, lambda calls: (disagreement(engine, calls) or [None])[0] == problem)
    return f"{problem}\nafter:\n{written(tape)}"
