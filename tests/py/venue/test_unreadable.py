"""Whatever an adapter cannot read reaches `unreadable_reports` whole, and only once."""

import ast
from decimal import Decimal

from earmark.worker.venue import Unreadable
from venue.test_venue_handler import Accepting


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def hand_over(rig, *reports):
    """Each twice. Returns the rows that this added."""
    before = len(rig.earmark.unreadable_reports())
    venue = Accepting()
    venue.news = [*reports, *reports]
    rig.start(venue)
    rig.drain()
    return rig.earmark.unreadable_reports()[before:]


def test_a_payload_is_kept_as_json_and_an_id_may_come_with_other_content(rig):
    payloads = [{"qty": "ten", "price": Decimal("0.10")}, {"qty": "six"}]
    rows = hand_over(rig, *(Unreadable("e1", payload, "no\0number") for payload in payloads))
    assert [(row.venue, row.report_id, row.payload, row.error) for row in rows] == [
        ("broker", "e1", payload, "no number") for payload in payloads
    ]
    assert rig.incidents() == ["unreadable_report"] * 2


def test_what_jsonb_refuses_is_kept_as_text(rig):
    circle = []
    circle.append(circle)
    cases = [
        ({"a\0": "b\0"}, r"{'a\x00': 'b\x00'}"),
        ("\ud800", r"'\ud800'"),
        (b"\xff\0", r"b'\xff\x00'"),
        ([float("nan"), Decimal("Infinity")], "[nan, Decimal('Infinity')]"),
        (Decimal("1e999"), "Decimal('1E+999')"),
        (Decimal("1e999999"), "Decimal('1E+999999')"),
        (10**5000, "1" + "0" * 5000),
        (None, "None"),
        (circle, "[...]"),
        (nested(100), "[" * 100 + "]" * 100),
        (nested(5000), "[" * 5000 + "]" * 5000),
    ]
    rows = hand_over(rig, *(Unreadable("e", payload, "torn") for payload, _ in cases))
    assert [row.payload["text"] for row in rows] == [
        f"{{'report_id': 'e', 'payload': {text}}}" for _, text in cases
    ]


def test_ids_that_postgresql_refuses_are_kept_and_told_apart(rig):
    ids = ["", "a\0", "a\n", "x" * 200 + "1", "x" * 200 + "2", None]
    rows = hand_over(rig, *(Unreadable(report_id, {}, "torn") for report_id in ids))
    assert [ast.literal_eval(row.payload["text"])["report_id"] for row in rows] == ids


def test_a_payload_past_the_limit_is_kept_in_parts(rig):
    payload = '"' * 1_100_000
    rows = hand_over(rig, Unreadable("big", payload, "too long"))
    assert [(row.payload["part"], row.payload["parts"]) for row in rows] == [(1, 3), (2, 3), (3, 3)]
    assert ast.literal_eval("".join(row.payload["text"] for row in rows))["payload"] == payload
