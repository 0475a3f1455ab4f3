"""The real engine, driven through its public functions and read through its public views."""

import json
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb, set_json_loads

import warm
from model.values import START, VENUE

KEYS = {
    "accounts": ("account_id",),
    "portfolios": ("account_id",),
    "positions": ("account_id", "symbol"),
    "prices": ("symbol",),
    "orders": ("account_id", "order_id"),
    "fills": ("account_id", "order_id", "fill_id"),
    "incidents": ("account_id", "order_id", "kind"),
    "held_reports": ("account_id", "order_id", "kind", "incident_kind"),
}
COUNTED = ("incidents", "held_reports")  # The model says how many rows share a key.
TIMES = ("_at", "as_of", "valid_until", "venue_time")
JSON = ("venue_options", "sessions")
NO_SUCH = {"message_id": UUID(int=0), "incident_id": 2**62}


def _with_times(row):
    return {k: datetime.fromisoformat(v) if v and k.endswith(TIMES) else v for k, v in row.items()}


def message_name(row):
    payload = row["payload"]
    kind = row["kind"].partition("_")[0]
    which = payload.get({"amend": "amend_id", "cancel": "request"}.get(kind))
    return payload["account_id"], payload["order_id"], kind, which


def as_json(calls):
    return json.dumps(calls, default=lambda v: v.isoformat() if isinstance(v, datetime) else str(v))


class Engine:
    def __init__(self, conn):
        self.conn, self.trials, self.error, self.prepared = conn, 0, None, {}
        conn.prepare_threshold = None  # psycopg would forget every plan at each rollback.
        set_json_loads(lambda text: json.loads(text, parse_float=Decimal, object_hook=_with_times), conn)
        conn.execute("set timezone = 'UTC'; set jit = off")
        warm.keep_audit_plans(conn)
        conn.execute("select earmark.configure('allow_set_clock', 'on')")
        conn.execute("select earmark.set_clock(%s), earmark.create_channel(%s, 'venue')", [START, VENUE])

    @contextmanager
    def trial(self):
        """Empty books, which are empty again afterwards."""
        self.trials += 1
        if self.trials % 20 == 0:
            self.conn.execute("vacuum")
        self.conn.execute("begin; select setseed(0)")  # The same jitter each time.
        try:
            yield
            self.conn.execute("set constraints all immediate")
        finally:
            self.conn.execute("rollback")

    def run(self, call):
        """The result of a call, or the SQLSTATE of one of Earmark's own errors."""
        name = call["call"]
        arguments = {k: Jsonb(v, as_json) if v and k in JSON else v for k, v in call.items() if k != "call"}
        named = ", ".join(f'"{argument}" => %({argument})s' for argument in arguments)
        try:
            with self.conn.transaction(), self.conn.cursor(row_factory=dict_row) as cursor:
                rows = cursor.execute(f"select * from earmark.{name}({named})", arguments).fetchall()
        except psycopg.Error as error:
            self.error = error.diag.message_primary
            if not (error.sqlstate or "").startswith("MK"):
                raise
            return error.sqlstate
        if name == "claim_messages":
            return {message_name(row): row for row in rows}
        return rows[0].get(name, rows[0]) if rows else None

    def batch(self, calls):
        query = "select ordinal, outcome, detail from earmark.batch(%s::jsonb)"
        return self.conn.execute(query, [as_json(calls)]).fetchall()

    def read(self, *views):
        """Every row of these views. A broken invariant fails the test."""
        return self._read("coalesce(json_agg(v), '[]')", views)

    def read_as_text(self, *views):
        """The same, with a line of JSON for each row."""
        return self._read(r"coalesce(string_agg(to_json(v)::text, e'\n'), '')", views)

    def _read(self, aggregate, views):
        sources = [*views, "check_invariants()"]
        query = "select " + ", ".join(f"(select {aggregate} from earmark.{view} v)" for view in sources)
        if query not in self.prepared:
            self.prepared[query] = f"views_{len(self.prepared)}"
            self.conn.execute(f"prepare {self.prepared[query]} as {query}")
        *rows, violations = self.conn.execute(f"execute {self.prepared[query]}").fetchone()
        assert not violations, violations
        return dict(zip(views, rows, strict=True))

    def views(self):
        """The views as the model shows them: by key, and without resolved incidents or empty positions."""
        rows = self.read(*KEYS, "messages")
        rows["incidents"] = [row for row in rows["incidents"] if row["resolved_at"] is None]
        rows["positions"] = [
            row
            for row in rows["positions"]
            if row["quantity"] or row["reserved_quantity"] or abs(row["realized_pnl"]) > Decimal("2e-8")
        ]
        views = {"messages": {message_name(row): row for row in rows["messages"]}}
        assert len(views["messages"]) == len(rows["messages"])
        for view, columns in KEYS.items():
            views[view] = {}
            for row in rows[view]:
                kept = views[view].setdefault(tuple(row[column] for column in columns), {**row, "count": 0})
                kept["count"] += 1
                assert kept["count"] == 1 or view in COUNTED, f"{view} has this twice: {row}"
        return views
