"""Plays many runs of calls side by side, each on an account of its own, and reads how each one ended.

A call is a batch's object without its account. Unless it says otherwise it is about order A, for 100 XYZ at
a limit of 10, and its times are seconds after START.
"""

import itertools
from datetime import UTC, datetime, timedelta

from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

START = datetime(2030, 1, 7, 15, tzinfo=UTC)
RUNS_AT_ONCE = 100

# A batch cannot make these two calls.
CLAIM = {"call": "claim_messages"}
SWEEP = {"call": "sweep"}

ENDS = """
    select
        a.account_id, a.available, a.reserved, a.spent, a.shortfall,
        o.state, o.quantity, o.limit_price, o.filled_quantity, o.cancelled_quantity,
        coalesce(p.quantity, 0) as shares, p.average_cost, p.realized_pnl,
        array(
            select i.kind from earmark.incidents as i
            where i.account_id = a.account_id and i.resolved_at is null order by i.kind
        ) as incidents,
        array(select m.kind from earmark.messages as m where m.key = a.account_id order by m.kind) as messages
    from earmark.accounts as a
    left join earmark.orders as o on a.account_id = o.account_id and o.order_id = 'A'
    left join earmark.positions as p on a.account_id = p.account_id
    where starts_with(a.account_id, %s)
    order by a.account_id
"""


def at(second):
    return (START + timedelta(seconds=second)).isoformat()


def call(name, **arguments):
    return {"call": name, "order_id": "A", **arguments}


def place(quantity=100, limit_price=10, side="buy", **more):
    return call("place_order", symbol="XYZ", side=side, quantity=quantity, limit_price=limit_price, **more)


def cancel():
    return call("cancel_order")


def amend(amend_id, quantity=None, limit_price=None):
    return call("amend_order", amend_id=amend_id, quantity=quantity, limit_price=limit_price)


def accepted():
    return call("report_accepted")


def rejected():
    return call("report_rejected")


def fill(fill_id, quantity, price=10, second=1, **more):
    return call(
        "report_fill", fill_id=fill_id, quantity=quantity, price=price, executed_at=at(second), **more
    )


def corrected(fill_id, correction_id, quantity, price=10, second=2):
    ids = {"fill_id": fill_id, "correction_id": correction_id}
    return call("report_correction", **ids, quantity=quantity, price=price, corrected_at=at(second))


def cancelled(second=5, total=None):
    return call("report_cancelled", effective_at=at(second), filled_quantity=total)


def cancel_refused():
    return call("report_cancel_rejected")


def amended(amend_id, quantity=None, second=0.5):
    return call("report_amended", amend_id=amend_id, quantity=quantity, effective_at=at(second))


def amend_refused(amend_id):
    return call("report_amend_rejected", amend_id=amend_id)


def status(total, second=5):
    return call("report_status", filled_quantity=total, as_of=at(second))


def refused(code, refused_call):
    """A call that must end in this SQLSTATE. Any other call must not fail."""
    return {**refused_call, "refused": code}


def interleavings(*events):
    """Every order of the events. A list among them is a chain, whose own order is kept."""
    chains = [event if isinstance(event, list) else [event] for event in events if event]
    if not chains:
        yield []
    for index, (first, *rest) in enumerate(chains):
        for tail in interleavings(*chains[:index], rest, *chains[index + 1 :]):
            yield [first, *tail]


class Stage:
    """A database with a frozen clock and a venue that does nothing by itself."""

    def __init__(self, conn):
        self.conn = conn
        self.plays = itertools.count()
        conn.execute("select earmark.configure('allow_set_clock', 'on')")
        conn.execute("select earmark.create_channel('broker', 'venue')")

    def set_clock(self, second):
        self.conn.execute("select earmark.set_clock(%s)", [at(second)])

    def play(self, runs, cash=2000, second=10):
        """Make the calls at this second, sweep a minute later, check the books, and return the ends."""
        self.prefix = f"{next(self.plays)}-"
        opening = {"call": "open_account", "cash": cash, "venue": "broker"}
        scripts = [(f"{self.prefix}{number:06}", [opening, *run]) for number, run in enumerate(runs)]
        for first in range(0, len(scripts), RUNS_AT_ONCE):
            self.set_clock(second)
            some = scripts[first : first + RUNS_AT_ONCE]
            for step in range(max(len(script) for _, script in some)):
                self.step([(account, script[step]) for account, script in some if step < len(script)])
            self.set_clock(second + 60)
            assert self.conn.execute("select failed from earmark.sweep()").fetchone() == (0,)
        # Without statistics, the checks would be planned for empty tables.
        self.conn.execute("analyze")
        assert self.conn.execute("select * from earmark.check_invariants()").fetchall() == []
        ends = self.conn.cursor(row_factory=dict_row).execute(ENDS, [self.prefix]).fetchall()
        assert len(ends) == len(runs) > 0
        return ends

    def step(self, moves):
        for special, statement in [
            (CLAIM, "select from unnest(%s::text[]) as a, earmark.claim_messages('broker', key => a)"),
            (SWEEP, "select from unnest(%s::text[]) as a, earmark.sweep(account_id => a)"),
        ]:
            if accounts := [account for account, move in moves if move is special]:
                self.conn.execute(statement, [accounts])
        self.batch([{**move, "account_id": account} for account, move in moves if move not in (CLAIM, SWEEP)])

    def batch(self, calls):
        codes = [one.pop("refused", None) for one in calls]
        results = self.conn.execute("select outcome, detail from earmark.batch(%s)", [Jsonb(calls)])
        for one, code, (outcome, detail) in zip(calls, codes, results, strict=True):
            assert (detail[:5] if outcome == "error" else None) == code, (one, detail)


def differences(end, expected):
    """What an end has in place of what was expected. Unless expected, nothing is open or unanswered."""
    expected = {"incidents": [], "messages": [], "shortfall": 0, **expected}
    return {name: end[name] for name, value in expected.items() if end[name] != value}


def assert_all_end(stage, runs, expected, **options):
    for run, end in zip(runs, stage.play(runs, **options), strict=True):
        story = [" ".join(str(value) for value in one.values()) for one in run]
        assert differences(end, expected) == {}, "\n".join(["after:", *story])
