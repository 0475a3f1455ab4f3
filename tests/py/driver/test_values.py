from dataclasses import FrozenInstanceError, make_dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from http import HTTPMethod, HTTPStatus
from types import MappingProxyType

import psycopg
import pytest
from psycopg.rows import scalar_row
from psycopg.types.numeric import FloatLoader

from earmark import Earmark, InvalidInput, LimitExceeded
from earmark.client.methods import many
from earmark.client.values import JsonText, from_json, to_json, to_text
from earmark.worker.venue import Fill
from earmark.worker.venue.pending import as_arguments

FINE = Decimal("123456789012.123456789012345678")


def test_every_digit_survives_a_call_a_batch_and_a_payload(earmark):
    earmark.create_channel("exchange", "venue")
    assert earmark.open_account("a", FINE, "exchange").available == FINE
    earmark.batch([{"call": "deposit", "account_id": "a", "transfer_id": "t", "amount": FINE}])
    assert earmark.account("a").available == Decimal("246913578024.246913578024691356")
    earmark.place_order("a", "o", "AAPL", "buy", 1, FINE, venue_options={"trail": FINE})
    [message] = earmark.claim_messages("exchange", lease=timedelta(minutes=1))
    assert message.payload["limit_price"] == message.payload["venue_options"]["trail"] == FINE
    assert isinstance(message.payload["quantity"], Decimal)


def test_a_value_that_cannot_be_sent_is_refused_before_it_spoils_the_transaction(dsn):
    refusals = {
        "cash must not be a float": lambda: earmark.open_account("a", 0.1),
        "cash must not be a float, got 0.5": lambda: earmark.batch([{"call": "open_account", "cash": 0.5}]),
        "as_of must have a time zone": lambda: earmark.set_price("A", 1, datetime(2024, 1, 1)),
        "at must be a time": lambda: earmark.record_split("s", "A", date(2024, 1, 1), 2, 1),
        "account_id has a NUL": lambda: earmark.open_account("a\0"),
        "half a surrogate pair": lambda: earmark.open_account("\ud800"),
        "account_id cannot be of type bytes": lambda: earmark.open_account(b"a"),
    }
    with psycopg.connect(dsn) as conn:
        earmark = Earmark(conn)
        earmark.open_account("first")
        for complaint, call in refusals.items():
            with pytest.raises(InvalidInput, match=complaint):
                call()
        assert [account.account_id for account in earmark.accounts()] == ["first"]


def test_a_day_is_taken_where_a_day_is_meant_and_never_for_a_time(earmark):
    earmark.open_account("a", 5)
    day = date(2024, 1, 2)
    assert [point.day for point in earmark.equity_curve("a", day, day)] == [day]
    with pytest.raises(InvalidInput, match="executed_at must be a time"):
        as_arguments(Fill("ref", "f", Decimal(1), Decimal(1), day))


def test_text_that_is_no_number_is_invalid_input(earmark):
    with pytest.raises(InvalidInput, match="1,000"):
        earmark.open_account("a", "1,000")


def test_text_stays_text(earmark):
    name = "x'); drop schema earmark; -- %s %(cash)s \\ é"
    assert earmark.open_account(name).account_id == earmark.account(name).account_id == name
    assert earmark.lock_accounts([name]) == [name]


def test_the_connections_own_habits_change_no_result(dsn):
    options = (
        "-c datestyle=German,DMY -c timezone=Asia/Kathmandu -c intervalstyle=sql_standard -c search_path="
    )
    at = datetime(2024, 3, 4, 5, 6, 7, 8, timezone(timedelta(hours=-5)))
    with psycopg.connect(
        dsn, options=options, row_factory=scalar_row, cursor_factory=psycopg.ClientCursor
    ) as conn:
        conn.adapters.register_loader("numeric", FloatLoader)
        price = Earmark(conn).set_price("AAPL", FINE, at)
    assert (price.price, price.as_of) == (FINE, at)


def test_results_follow_a_change_of_encoding_or_time_zone(conn, earmark):
    at = datetime(2024, 1, 2, tzinfo=UTC)
    earmark.open_account("é")
    earmark.set_price("AAPL", 1, at)
    for encoding, zone, hours in [("UTF8", "UTC", 0), ("LATIN1", "UTC", 0), ("LATIN1", "Asia/Tokyo", 9)]:
        conn.execute(f"set client_encoding = '{encoding}'; set timezone = '{zone}'")
        assert earmark.account("é").account_id == "é"
        [price] = earmark.prices()
        assert (price.as_of, price.as_of.utcoffset()) == (at, timedelta(hours=hours))


def test_a_row_may_have_one_field():
    kind = make_dataclass("Name", ["name"])
    assert many(kind).read([{"later": 1, "name": "alice"}]) == [kind("alice")]


def test_rows_are_frozen_and_pass_over_new_columns(conn, earmark):
    definition = conn.execute("select pg_get_viewdef('earmark.settings')").fetchone()[0].rstrip(";")
    earmark.settings("market_buy_margin")  # The column comes while the connection is in use.
    conn.execute(f"create or replace view earmark.settings as select *, 1 as later from ({definition}) as s")
    [setting] = earmark.settings("market_buy_margin")
    assert setting.value == "0.05"
    with pytest.raises(FrozenInstanceError):
        setting.value = "1"


def test_json_is_written_exactly():
    document = {"n": [FINE, 1, 0.5, None, True], "at": datetime(2024, 1, 2, tzinfo=UTC), 'q"': "é\n"}
    assert from_json(to_json("payload", document)) == document | {"at": "2024-01-02T00:00:00+00:00"}


def test_json_takes_subclasses_and_any_mapping_or_iterable():
    document = MappingProxyType(
        {
            1: range(2),
            date(2024, 1, 3): 4,
            "enums": (HTTPStatus.OK, HTTPMethod.GET),
            "day": date(2024, 1, 2),
            "raw": JsonText("{}"),
        }
    )
    written = '{"1":[0,1],"2024-01-03":4,"enums":[200,"GET"],"day":"2024-01-02","raw":{}}'
    assert to_json("payload", document) == written


def test_json_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(LimitExceeded, match="payload is nested too deeply"):
        to_json("payload", loop)


def test_an_interval_is_written_in_seconds():
    assert to_text("lease", timedelta(days=-1, microseconds=1)) == "-86399.999999 seconds"
