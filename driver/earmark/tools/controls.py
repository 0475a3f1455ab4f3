"""A tape's control lines: what `batch` does not take, and a simulation needs in order to be run again.

They move the clock, act as an operator, claim and postpone messages, sweep, and state what the books
should say.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import psycopg
from psycopg import sql

from earmark.client import Earmark
from earmark.client.sessions import Query
from earmark.errors import EarmarkError, InvalidInput, WrongState
from earmark.tools.cluster import Cluster

_PLAIN = {
    *("set_clock", "claim_messages", "sweep", "create_channel", "set_channel", "create_paper_venue"),
    *("set_sessions", "set_closes", "halt", "lift_halt", "set_limit", "report_balances"),
    *("record_split", "record_dividend", "record_rename", "record_delisting", "void_action"),
}
ON_A_MESSAGE = {"extend_lease", "fail_message"}
CONTROLS = _PLAIN | ON_A_MESSAGE | {"expect"}

_SOURCES = {
    "accounts": "earmark.accounts",
    "orders": "earmark.orders",
    "fills": "earmark.fills",
    "positions": "earmark.positions",
    "messages": "earmark.messages",
    "open_incidents": "(select * from earmark.incidents where resolved_at is null)",
    "violations": "earmark.check_invariants(%(account_id)s)",
}


class Unexpected(EarmarkError):
    """The books do not say what an `expect` line says, or a sweep failed."""


@dataclass(frozen=True)
class Expectation:
    """The rows of `view` that fit `where` are `rows`, in any order, judged on the columns that they name.

    With `at_least` there is one row, and the books' numbers may be greater than its own.
    """

    view: str
    where: Mapping[str, str]
    rows: Sequence[Mapping[str, Any]]
    at_least: bool = False

    def disagreement(self, earmark: Earmark) -> str | None:
        """How the books differ, or None."""
        found = self._read(earmark)
        if self._fits(found):
            return None
        subject = " ".join([self.view, *self.where.values()])
        wanted = ("at least " if self.at_least else "") + _shown(self.rows)
        return f"{subject}: expected {wanted}, and the books have {_shown(found)}"

    def _read(self, earmark: Earmark) -> list[dict[str, Any]]:
        if self.view not in _SOURCES:
            raise InvalidInput(f"view must be one of {', '.join(_SOURCES)}, got {self.view!r}")
        columns = list(self.rows[0]) if self.rows else []
        if not isinstance(self.where, Mapping) or "account_id" not in self.where:
            raise InvalidInput("where must be an object with an account_id")
        if not all(map(str.isidentifier, [*self.where, *columns])):
            raise InvalidInput("an expect line takes plain column names")
        query = sql.SQL("select distinct {} from {} as source where {}").format(
            sql.SQL(", ").join(map(sql.Identifier, columns)) if columns else sql.SQL("*"),
            sql.SQL(_SOURCES[self.view]),
            sql.SQL(" and ").join(
                sql.SQL("{} = {}").format(sql.Identifier(name), sql.Placeholder(name)) for name in self.where
            ),
        )
        return earmark.fetch(Query(query.as_string(), self.where))

    def _fits(self, found: Sequence[Mapping[str, Any]]) -> bool:
        if self.at_least:
            [least] = self.rows
            return len(found) == 1 and all(found[0][name] >= value for name, value in least.items())
        return len(found) == len(self.rows) and all(row in found for row in self.rows)


def _shown(rows: Sequence[Mapping[str, Any]]) -> str:
    def plain(value: object) -> str:
        return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)

    lines = sorted(" ".join(f"{name}={plain(value)}" for name, value in row.items()) for row in rows)
    return f"[{'; '.join(lines)}]" if lines else "no row"


@contextmanager
def scratch_database() -> Iterator[str]:
    """Yield the DSN of a fresh install, whose clock may be moved, on a private PostgreSQL."""
    with Cluster(cron=False) as cluster:
        dsn = cluster.create_database("scratch", install=True)
        with psycopg.connect(dsn) as connection:
            Earmark(connection).configure("allow_set_clock", True)
        yield dsn


def require_movable_clock(earmark: Earmark) -> None:
    """Refuse a database whose operator has not said that it is for tests. No tape can say so for them."""
    if earmark.settings("allow_set_clock")[0].value != "on":
        raise WrongState(
            "allow_set_clock is off, so this database is not one whose clock may be moved",
            "Only in a throw-away database: select earmark.configure('allow_set_clock', 'on').",
        )


def run_control(earmark: Earmark, line: Mapping[str, Any]) -> None:
    """Run one control line, whose numbers are Decimals."""
    call, arguments = line["call"], {name: value for name, value in line.items() if name != "call"}
    try:
        if call == "expect":
            _expect(earmark, Expectation(**arguments))
        elif call in ON_A_MESSAGE:
            _postpone(earmark, call, **arguments)
        elif call == "sweep":
            _sweep(earmark, **arguments)
        else:
            getattr(earmark, call)(**arguments)
    except EarmarkError:
        raise
    except (TypeError, ValueError, LookupError) as error:
        raise InvalidInput(f"{call} cannot take these arguments: {error}") from error


def _expect(earmark: Earmark, expectation: Expectation) -> None:
    if disagreement := expectation.disagreement(earmark):
        raise Unexpected(disagreement)


def _sweep(earmark: Earmark, **arguments: Any) -> None:
    if failed := earmark.sweep(**arguments).failed:
        raise Unexpected(f"the sweep failed on {failed} item(s)")


def _postpone(earmark: Earmark, call: str, account_id: str, order_id: str, kind: str, **rest: Any) -> None:
    """A message's id is random, so a tape names it by its order and its kind."""
    query = (
        "select message_id from earmark.messages"
        " where account_id = %(account_id)s and order_id = %(order_id)s and kind = %(kind)s"
    )
    for row in earmark.fetch(Query(query, {"account_id": account_id, "order_id": order_id, "kind": kind})):
        getattr(earmark, call)(row["message_id"], **rest)
