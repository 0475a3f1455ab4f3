"""A working call of every public function, the roles that may make it, and the data that the calls need."""

import json
from datetime import UTC, datetime

from psycopg import sql

ROLES = ("reader", "client", "cashier", "feed", "venue", "worker", "operator")
READERS = "reader client cashier venue"
EVERYONE = f"{READERS} feed worker"

# Half an hour before New York changes its clocks, so that a day is not 24 hours there.
NOW = datetime(2026, 3, 8, 6, 30, tzinfo=UTC)
AT = "2026-03-08T06:29:00+00:00"
ORDER = {"account_id": "ann", "order_id": "o1"}
TRANSFER = {"account_id": "ann", "transfer_id": "t1"}
TERMS = {"account_id": "ann", "order_id": "new", "symbol": "AAPL", "side": "buy", "quantity": 2}
FILL = {**ORDER, "quantity": 3, "price": 9}
INPUT = '{"card": "4111-secret", "at": "2026-03-08 02:00:00+00"}'
# A condition on times, because jsonpath can read the session's time zone.
WHEN = '$.input.at.datetime() < "2026-03-08 04:00:00+00".datetime()'
STEPS = [
    {"name": "hold", "channel": "stock", "compensation": "free", "timeout": "1 day"},
    {"name": "ship", "channel": "stock", "timeout": "1 day", "when": WHEN},
    {"name": "paid", "signal": True},
]
SESSION = {"day": "2026-03-09", "opens_at": "2026-03-09T13:30:00Z", "closes_at": "2026-03-09T20:00:00Z"}
ACTION = {"action_id": "new", "symbol": "QQQ"}


def message_of(channel):
    """An argument that `arguments_of` looks up."""
    return sql.SQL(
        "select min(message_id::text) from earmark.messages where channel = {} and attempt > 0"
    ).format(channel)


def success_of(channel):
    """A list of one reply, looked up likewise."""
    return sql.SQL(
        "select jsonb_build_array(jsonb_build_object('message_id', ({}), 'outcome', 'succeeded'))::text"
    ).format(message_of(channel))


# The function (and after a space, which case of it): who may call it besides an operator, and with what.
CALLS = {
    "clock": (EVERYONE, {}),
    "version": (EVERYONE, {}),
    "schema_version": (EVERYONE, {}),
    "node_of": (EVERYONE, {"key": "ann"}),
    "nodes": (EVERYONE, {}),
    "check_invariants": (READERS, {}),
    "find_order": (READERS, {"venue": "exchange", "ref": "V1"}),
    "unsettled_orders": (READERS, {"venue": "exchange"}),
    "last_fill_at": (READERS, {"venue": "exchange"}),
    "lock_accounts": ("client cashier venue", {"account_ids": "{ann}"}),
    "batch": ("client cashier feed venue", {"calls": "[]"}),
    "try_batch": ("client cashier feed venue", {"calls": "[]"}),
    "open_account": ("cashier", {"account_id": "bob", "cash": 5}),
    "deposit": ("cashier", {**TRANSFER, "amount": 5}),
    "withdraw": ("cashier", {**TRANSFER, "amount": 5}),
    "charge_fee": ("cashier", {**TRANSFER, "amount": 5}),
    "deposit_shares": (
        "cashier",
        {**TRANSFER, "symbol": "AAPL", "quantity": 1, "price": 5, "acquired_at": AT},
    ),
    "set_price": ("feed", {"symbol": "MSFT", "price": 5, "as_of": AT, "kind": "end_of_day"}),
    "withdraw_shares": ("cashier", {**TRANSFER, "symbol": "AAPL", "quantity": 1}),
    "record_income": ("cashier", {**TRANSFER, "amount": 5}),
    "set_instrument": ("feed", {"symbol": "MSFT", "currency": "USD", "tick_size": "0.01"}),
    "set_sessions": ("feed", {"calendar": "XNYS", "sessions": json.dumps([SESSION])}),
    "set_closes": ("feed", {"closes": json.dumps([{"symbol": "MSFT", "as_of": AT, "price": 5}])}),
    "create_paper_venue": ("", {"channel": "season", "fills_at": "next_price"}),
    "record_split": ("", {**ACTION, "effective_at": AT, "new_shares": 2, "old_shares": 1}),
    "record_dividend": ("", {**ACTION, "ex_at": AT, "amount": 1}),
    "record_rename": ("", {**ACTION, "new_symbol": "RRR", "effective_at": AT}),
    "record_delisting": ("", {**ACTION, "effective_at": AT}),
    "void_action": ("", {"action_id": "s1", "note": "a mistake"}),
    "refresh_rankings": ("", {"venue": "paper"}),
    "positions_at": (READERS, {"account_id": "ann", "at": AT}),
    "portfolio_at": (READERS, {"account_id": "ann", "at": AT}),
    "equity_curve": (READERS, {"account_id": "ann", "from_day": "2026-03-05", "to_day": "2026-03-08"}),
    "report_balances": (
        "venue",
        {"venue": "exchange", "statement_id": "s", "as_of": AT, "cash": 0, "positions": "{}"},
    ),
    "halt": ("", {"halt_id": "new", "note": "a drill"}),
    "lift_halt": ("", {"halt_id": "h1", "note": "over"}),
    "set_limit": ("", {"name": "open_orders", "value": 5}),
    "place_order": ("client", {**TERMS, "expires_at": "2026-03-09T06:29:00+00:00"}),
    "cancel_order": ("client", ORDER),
    "amend_order": ("client", {**ORDER, "amend_id": "a2", "quantity": 20}),
    "adopt_order": ("", TERMS),
    "close_order": ("", {**ORDER, "note": "lost"}),
    "report_accepted": ("venue", {**ORDER, "order_id": "o2"}),
    "report_rejected": ("venue", {**ORDER, "order_id": "o2"}),
    "report_fill": ("venue", {**FILL, "fill_id": "f2", "executed_at": AT}),
    "report_fill of a stray": ("venue", {**FILL, "order_id": "o9", "fill_id": "f2", "executed_at": AT}),
    "report_correction": ("venue", {**FILL, "fill_id": "f1", "correction_id": "c1", "corrected_at": AT}),
    "report_cancelled": ("venue", {**ORDER, "effective_at": AT}),
    "report_cancel_rejected": ("venue", ORDER),
    "report_amended": ("venue", {**ORDER, "amend_id": "a1", "effective_at": AT, "quantity": 8}),
    "report_amend_rejected": ("venue", {**ORDER, "amend_id": "a1"}),
    "report_status": ("venue", {**ORDER, "filled_quantity": 4, "as_of": AT}),
    "report_unreadable": (
        "venue",
        {"venue": "exchange", "report_id": "r1", "payload": "{}", "error": "torn"},
    ),
    "defer_reports": (
        "venue",
        {"venue": "exchange", "reports": '[{"report_id": "r", "error": "e", "payload": {}}]'},
    ),
    "clear_deferred_reports": ("venue", {"venue": "exchange", "report_ids": "{r}"}),
    "set_poll_error": ("venue", {"venue": "exchange", "error": "down"}),
    "claim_messages of a venue": ("venue", {"channel": "exchange", "lease": "1 day"}),
    "claim_messages of a subscriber": ("worker", {"channel": "mail", "lease": "1 day"}),
    "extend_lease of a venue": ("venue", {"message_id": message_of("exchange"), "lease": "1 day"}),
    "extend_lease of a subscriber": ("worker", {"message_id": message_of("mail"), "lease": "1 day"}),
    "fail_message of a venue": ("venue", {"message_id": message_of("exchange"), "error": "down"}),
    "fail_message of a subscriber": ("worker", {"message_id": message_of("mail"), "error": "down"}),
    "claim_messages of a participant": ("worker", {"channel": "stock", "lease": "1 day"}),
    "claim_in_transaction": ("worker", {"channel": "stock"}),
    "extend_lease of a participant": ("worker", {"message_id": message_of("stock"), "lease": "1 day"}),
    "fail_message of a participant": ("worker", {"message_id": message_of("stock"), "error": "down"}),
    "ack_message": ("worker", {"message_id": message_of("mail")}),
    "publish_event": ("client worker", {"topic": "news", "key": "k", "event_id": "e1"}),
    "define_saga": ("", {"name": "refund", "steps": json.dumps(STEPS)}),
    "start_saga": ("client", {"name": "checkout", "business_id": "b2", "input": INPUT}),
    "cancel_saga": ("client", {"name": "checkout", "business_id": "b1"}),
    "signal_saga": ("client", {"name": "checkout", "business_id": "b1", "step": "paid", "signal_id": "s"}),
    "redact_saga": ("", {"name": "checkout", "business_id": "b0", "note": "asked to be forgotten"}),
    "start_listening": ("venue worker", {"channel": "exchange", "backend_pid": 0}),
    "stop_listening": ("venue worker", {"channel": "exchange"}),
    "reply": ("worker", {"message_id": message_of("stock"), "outcome": "succeeded"}),
    "reply_all": ("worker", {"replies": success_of("stock")}),
    "earmark_paper.step": ("client", {}),
    "check_leaderboard": (READERS, {}),
    "create_channel": ("", {"channel": "new", "kind": "venue"}),
    "set_channel": ("", {"channel": "exchange", "supports": "{stop}"}),
    "pause_channel": ("", {"channel": "exchange"}),
    "resume_channel": ("", {"channel": "exchange"}),
    "drop_channel": ("", {"channel": "mail"}),
    "pause_after_restore": ("", {"note": "a drill"}),
    "configure": ("", {"name": "late_fill_window", "value": "2 days"}),
    "set_clock": ("", {"at": AT}),
    "resolve_incident": ("", {"incident_id": 1, "action": "dismiss", "note": "a test trade"}),
    "resolve_incidents": ("", {"incident_ids": "{1}", "action": "dismiss", "note": "a test trade"}),
    "sweep": ("", {}),
    "sweep_jobs": ("", {}),
    "schedule_sweep": ("", {}),
    "unschedule_sweep": ("", {}),
}

# A batch decides these together, without calling report_fill.
RUN_OF_FILLS = [
    {"call": "report_fill", **FILL, "quantity": "0.1", "fill_id": f"run {n}", "executed_at": AT}
    for n in range(40)
]

# pg_cron is not in the tests' databases, which these say with MK007 once they have let the caller in.
NEED_CRON = {"schedule_sweep", "unschedule_sweep"}


def set_the_scene(earmark):
    earmark.configure("allow_set_clock", True)
    earmark.configure("late_fill_window", "1 day")
    earmark.configure("alert_after", "1 day")
    earmark.set_clock(NOW.replace(day=6))
    earmark.create_channel("exchange", "venue")
    earmark.create_channel("mail", "subscriber", ["incident.*", "alert.*", "order.*", "saga.*", "news"])
    earmark.create_channel("stock", "participant")
    earmark.define_saga("checkout", STEPS)
    earmark.start_saga("checkout", "b1", json.loads(INPUT))
    earmark.start_saga("checkout", "b0")
    earmark.cancel_saga("checkout", "b0")
    earmark.record_split("s1", "QQQ", NOW.replace(day=1), 2, 1)
    earmark.halt("h1", "a drill", symbol="QQQ")
    earmark.open_account("pat", 100)
    earmark.place_order("pat", "o1", "AAPL", "buy", 1, 10, "day")
    earmark.open_account("ann", 2000, "exchange")
    for order_id in ("o1", "o2", "o3"):
        earmark.place_order("ann", order_id, "AAPL", "buy", 10, 10)
    earmark.report_accepted("ann", "o1", "V1")
    earmark.report_fill("ann", "o1", "f1", 2, 10, earmark.clock())
    earmark.report_cancelled("ann", "o3", earmark.clock())
    earmark.report_fill("ann", "ghost", "f1", 1, 10, earmark.clock())
    earmark.set_price("AAPL", 10, kind="end_of_day")
    for channel in ("exchange", "mail", "stock"):
        earmark.claim_messages(channel)
    earmark.set_clock(NOW)


def function_of(case):
    name = case.split()[0]
    return name if "." in name else f"earmark.{name}"


def arguments_of(conn, case):
    return {
        name: conn.execute(value).fetchone()[0] if isinstance(value, sql.Composed) else value
        for name, value in CALLS[case][1].items()
    }


def statement(function, arguments):
    """Untyped literals and no operator, so that the call itself means the same under any search_path."""
    named = [
        sql.SQL("{} => {}").format(sql.Identifier(name), str(value)) for name, value in arguments.items()
    ]
    return sql.SQL("select * from {}({})").format(sql.SQL(function), sql.SQL(", ").join(named))


def public_views(conn):
    return [*relations(conn, "v", "earmark"), "earmark_paper.failing_orders"]


def relations(conn, kinds, schemas="earmark%"):
    query = """select format('%%s.%%I', relnamespace::regnamespace, relname) from pg_class
        where relnamespace::regnamespace::text like %s and relkind::text = any(%s) order by 1"""
    return [name for (name,) in conn.execute(query, [schemas, list(kinds)])]
