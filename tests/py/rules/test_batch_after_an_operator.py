"""A batch knows the reports that an operator has booked, as the single call does."""

import pytest
from psycopg.types.json import Jsonb

from rules.delivery import fill, place


@pytest.mark.parametrize(("quantity", "outcome"), [(2, "duplicate"), (7, "held")])
def test_a_fill_under_the_id_that_an_operator_booked_is_not_booked_again(stage, conn, quantity, outcome):
    stage.set_clock(10)
    opening = {"call": "open_account", "cash": 2000, "venue": "broker"}
    stage.batch([{**one, "account_id": "ann"} for one in (opening, place(), fill("f", 1), fill("f", 2))])
    conn.execute("select earmark.resolve_incident(incident_id, 'book', 'two trades') from earmark.incidents")
    booked = "select fill_id, quantity from earmark.fills order by fill_id"
    assert conn.execute(booked).fetchall() == [("f", 1), ("f#2", 2)]

    again = Jsonb([fill("f#2", quantity, account_id="ann")])
    assert conn.execute("select outcome from earmark.batch(%s)", [again]).fetchall() == [(outcome,)]
    assert conn.execute("select filled_quantity from earmark.orders").fetchone() == (3,)
