"""Every writer locks the account first, and the sweep and claims wait for nobody."""

import psycopg
import pytest

from rules.delivery import accepted, cancelled, place


@pytest.fixture
def ann_is_busy(stage, dsn):
    """Ann and Bob each have a release due and a submit to claim, and another session holds Ann's lock."""
    stage.set_clock(60)
    opening = {"call": "open_account", "cash": 2000, "venue": "broker"}
    calls = [opening, place(), accepted(), cancelled(5), place(1, order_id="B")]
    stage.batch([{**one, "account_id": account} for account in ("ann", "bob") for one in calls])
    stage.conn.execute("set lock_timeout = '50ms'")
    with psycopg.connect(dsn) as other:
        other.execute("select earmark.lock_accounts('{ann}')")
        yield other


def test_a_sweep_passes_over_a_locked_account(conn, ann_is_busy):
    reserved = "select account_id, reserved from earmark.accounts order by 1"
    assert conn.execute("select done, failed from earmark.sweep()").fetchone() == (1, 0)
    assert conn.execute(reserved).fetchall() == [("ann", 1010), ("bob", 10)]
    ann_is_busy.rollback()
    conn.execute("select earmark.sweep()")
    assert conn.execute(reserved).fetchall() == [("ann", 10), ("bob", 10)]


def test_a_claim_takes_nothing_of_a_locked_account(conn, ann_is_busy):
    claim = "select key from earmark.claim_messages('broker')"
    assert conn.execute(claim).fetchall() == [("bob",)]
    ann_is_busy.rollback()
    assert conn.execute(claim).fetchall() == [("ann",)]


def test_every_writer_waits_for_the_account(conn, ann_is_busy):
    for call in [
        "deposit('ann', 't', 1)",
        "withdraw('ann', 't', 1)",
        "charge_fee('ann', 't', 1)",
        "deposit_shares('ann', 't', 'XYZ', 1, 1)",
        "place_order('ann', 'C', 'XYZ', 'buy', 1000000, 1)",
        "adopt_order('ann', 'C', 'XYZ', 'buy', 1, 1)",
        "amend_order('ann', 'B', 'm', 0.5)",
        "cancel_order('ann', 'B')",
        "close_order('ann', 'B', 'Lost.')",
        "report_accepted('ann', 'B')",
        "report_status('ann', 'unknown', 0, earmark.clock())",
        """batch('[{"call": "report_accepted", "account_id": "ann", "order_id": "B"}]')""",
    ]:
        with pytest.raises(psycopg.errors.LockNotAvailable):
            conn.execute(f"select earmark.{call}")
