import io
import json
from decimal import Decimal

import pytest

from earmark.tools import tape


def deposit(transfer_id, amount="1"):
    return f'{{"call": "deposit", "account_id": "a", "transfer_id": "{transfer_id}", "amount": {amount}}}'


OPEN = '{"call": "open_account", "account_id": "a"}'


def counts(finished):
    return {name: int(count) for name, count in map(str.split, finished.stdout.splitlines()[1:])}


def test_a_bom_crlf_and_blank_lines_are_fine_and_numbers_stay_exact(cli, dsn, earmark, tmp_path):
    file = tmp_path / "tape.jsonl"
    file.write_bytes(f"\ufeff{OPEN}\r\n\r\n  \r\n{deposit('é', '1234567.123456789012345678')}".encode())
    finished = cli("replay", file, "--dsn", dsn)
    assert (finished.returncode, finished.stderr, counts(finished)) == (0, "", {"ok": 2, "total": 2})
    assert earmark.account("a").available == Decimal("1234567.123456789012345678")


def test_each_bad_line_is_reported_by_its_number_and_the_rest_run(cli, dsn, earmark, tmp_path):
    bad_lines = {
        b"{not json": "not JSON",
        b"[1, 2]": "not a JSON object",
        b'{"call": "caf\xe9"}': "not UTF-8",
        OPEN.encode("utf-16-le"): "NUL byte",
        f"{deposit('in an array')},".encode(): "one whole call",
        b'{"call": "explode"}': "MK001",
        f"{deposit('x')}, {deposit('y')}".encode(): "not JSON",
        deposit("negative", "-1").encode(): "MK001",
        deposit("twice", '1, "amount": 1000').encode(): 'key "amount" more than once',
        deposit("escaped", '1, "\\u0061mount": 1').encode(): 'key "amount" more than once',
        b'{"call": "place_order", "venue_options": {"a": [{"b": 1, "b": 2}]}}': 'key "b" more than once',
        deposit("nan", "NaN").encode(): "NaN",
        deposit("huge", "1e999999").encode(): "overflows",
        deposit("\\u0000").encode(): "Unicode",
        b'{"a":' * 100_000: "nested too deeply",
        b'{"a": "' + b"x" * 2 * tape.LONGEST_LINE + b'"}': "longer than",
    }
    file = tmp_path / "tape.jsonl"
    pairs = (line + b"\n" + deposit(n).encode() for n, line in enumerate(bad_lines))
    file.write_bytes(b"\n".join([OPEN.encode(), b"", *pairs]))
    finished = cli("replay", file, "--dsn", dsn, "--chunk", 7)
    assert finished.returncode == 1
    for n, (report, cause) in enumerate(zip(finished.stderr.splitlines(), bad_lines.values(), strict=True)):
        assert report.startswith(f"line {3 + 2 * n}: ") and cause in report
    assert counts(finished) == {"error": 16, "ok": 17, "total": 33}
    assert earmark.account("a").available == 16


def test_calls_that_took_effect_change_nothing_when_run_again(cli, dsn, earmark):
    order = {"account_id": "a", "order_id": "o", "quantity": 5}
    place = {"call": "place_order", **order, "symbol": "A", "side": "buy", "limit_price": 2}
    fill = {"call": "report_fill", **order, "fill_id": "f", "price": 2, "executed_at": "2024-01-02T03:04:05Z"}
    text = "\n".join([OPEN, deposit("t", "100"), json.dumps(place), json.dumps(fill)])
    assert counts(cli("replay", "-", "--dsn", dsn, input=text))["applied"] == 1
    before = earmark.account("a"), earmark.order("a", "o")
    assert counts(cli("replay", "-", "--dsn", dsn, input=text))["duplicate"] == 1
    assert (earmark.account("a"), earmark.order("a", "o")) == before


def test_a_call_that_failed_is_tried_anew_when_run_again(cli, dsn, earmark):
    withdrawal = '{"call": "withdraw", "account_id": "a", "transfer_id": "w", "amount": 40}'
    for available in (100, 60):
        cli("replay", "-", "--dsn", dsn, input="\n".join([OPEN, withdrawal, deposit("t", "100")]))
        assert earmark.account("a").available == available


FULL_DISK = """
    create function full_disk() returns trigger language plpgsql as $$
    begin raise exception 'No space left on device' using errcode = 'disk_full'; end $$;
    create trigger full_disk before insert on earmark_private.transfers
    for each row when (new.account_id = 'a5') execute function full_disk()"""


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_full_disk_stops_the_tape_and_with_room_every_order_is_accepted(cli, dsn, conn, jobs):
    order = {"call": "place_order", "order_id": "o", "symbol": "A", "side": "buy", "quantity": 1}
    calls = [{"call": "open_account"}, json.loads(deposit("t", "10")), order | {"limit_price": 10}]
    lines = [json.dumps(call | {"account_id": f"a{number}"}) for number in range(20) for call in calls]
    text = "\n".join([*lines[:12], "{bad", *lines[12:]])
    arguments = ("replay", "-", "--dsn", dsn, "--jobs", jobs, "--chunk", 12)
    conn.execute(FULL_DISK)

    stopped = cli(*arguments, input=text)
    bad_line, cause, where = stopped.stderr.splitlines()
    assert (stopped.returncode, cause) == (2, "error: No space left on device")
    assert bad_line.startswith("line 13: not JSON")
    assert where.startswith(f"Stopped at line {14 if jobs == 1 else 17}: ")
    assert conn.execute("select count(*) from earmark.orders").fetchone() == (4 if jobs == 1 else 6,)

    conn.execute("drop trigger full_disk on earmark_private.transfers")
    assert counts(cli(*arguments, input=text)) == {"accepted": 20, "error": 1, "ok": 40, "total": 61}


@pytest.mark.parametrize("lines", [100, 10_000])
def test_reading_stays_one_chunk_ahead_whatever_the_length(earmark, lines):
    text = io.StringIO(f"{OPEN}\n" * lines)
    assert len(next(tape.replay(earmark, text, chunk_lines=10))) == 10
    assert text.tell() == 20 * len(f"{OPEN}\n")


@pytest.mark.parametrize("jobs", [1, 3])
def test_jobs_keep_each_accounts_order_and_each_price_in_its_place(cli, dsn, earmark, jobs):
    accounts = [f"a{number}" for number in range(7)]
    calls = [{"call": "open_account", "account_id": account} for account in accounts]
    for price in range(20, 420, 20):
        calls.append({"call": "set_price", "symbol": "A", "price": price})
        # Just enough for the order at this price, and only if it comes first.
        deposit = {"call": "deposit", "transfer_id": str(price), "amount": price * 21 // 20}
        order = {"call": "place_order", "order_id": str(price), "symbol": "A", "side": "buy", "quantity": 1}
        calls += [call | {"account_id": account} for account in accounts for call in (deposit, order)]
    text = "\n".join(map(json.dumps, calls))
    finished = cli("replay", "-", "--dsn", dsn, "--jobs", jobs, "--chunk", 7, input=text)
    assert counts(finished) == {"accepted": 140, "ok": 167, "total": 307}
    assert {earmark.account(account).available for account in accounts} == {0}


def test_two_jobs_run_a_chunks_accounts_in_two_transactions(cli, dsn, conn):
    text = "\n".join(json.dumps({"call": "open_account", "account_id": name}) for name in "abcd")
    cli("replay", "-", "--dsn", dsn, input=text)
    writers = conn.execute("select count(*) from earmark_private.accounts group by xmin::text").fetchall()
    assert writers == [(2,), (2,)]


def test_a_tape_carries_the_newer_orders_figures_and_operators_calls(earmark):
    def call(name, **arguments):
        return json.dumps({"call": name, **arguments})

    def order(order_id, side, **terms):
        return call("place_order", account_id="a", order_id=order_id, symbol="XYZ", side=side, **terms)

    noon = "2025-03-03T12:00:00Z"
    buy = {"account_id": "a", "order_id": "buy", "quantity": 3}
    lines = [
        call("set_clock", at=noon),
        call("create_channel", channel="x", kind="venue"),
        call("set_channel", channel="x", supports=["amount"]),
        call("open_account", account_id="a", cash=500, venue="x", currency="USD"),
        order("buy", "buy", amount=100),
        order("take", "sell", limit_price=60, parent_order_id="buy"),
        order("stop", "sell", stop_price=25, oco_with="take"),
        call("amend_order", account_id="a", order_id="stop", amend_id="up", stop_price=30),
        call(
            "report_fill", **buy, fill_id="f", price=33.333, executed_at=noon, value=100, fee_quantity=0.003
        ),
        call("report_amended", **buy, amend_id="q", effective_at=noon),
        call("record_income", account_id="a", transfer_id="i", amount=2),
        call("record_dividend", action_id="d", symbol="XYZ", ex_at="2025-04-01T00:00:00Z", amount=1),
        call("halt", halt_id="h", note="a drill", cancel=False),
        order("late", "buy", quantity=1, limit_price=1),
    ]
    earmark.configure("allow_set_clock", True)
    chunks = tape.replay(earmark, io.StringIO("\n".join(lines)), control=True)
    assert [result for chunk in chunks for result in chunk if result.outcome == "error"] == []
    orders = {each.order_id: each for each in earmark.orders("a")}
    assert (orders["buy"].state, orders["take"].quantity) == ("filled", Decimal("2.997"))
    assert (orders["stop"].stop_price, orders["late"].reason) == (30, "halted")
    assert (earmark.account("a").available, len(earmark.corporate_actions())) == (402, 1)


def test_a_timelines_title_has_the_newer_terms(run, dsn, earmark):
    earmark.open_account("a", 500)
    earmark.place_order("a", "buy", "XYZ", "buy", amount=100)
    earmark.place_order("a", "stop", "XYZ", "sell", stop_price=25, parent_order_id="buy")
    titles = [run("timeline", "a", each, "--dsn", dsn).stdout.splitlines()[0] for each in ("buy", "stop")]
    assert titles == [
        "Order buy of a: buy 100.00 worth of XYZ at market",
        "Order stop of a: sell its parent's XYZ at market, stop 25.00, after buy",
    ]
