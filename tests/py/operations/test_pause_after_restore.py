"""The restore itself, into another cluster, is in test_runbook.py."""

from operations.scenes import buy, subscribe


def test_every_channel_is_paused_and_the_note_is_kept(shop, conn):
    subscribe(shop)
    shop.pause_after_restore("a drill")
    assert conn.execute("select bool_and(paused), count(*) from earmark.channels").fetchone() == (True, 3)
    notes = "select note from earmark.operator_actions where action = 'pause_after_restore'"
    assert conn.execute(notes).fetchall() == [("a drill",)]


def test_an_unclaimed_order_comes_as_a_second_attempt_however_often_it_is_called(shop):
    buy(shop)
    shop.pause_after_restore("a drill")
    shop.pause_after_restore("and again")
    shop.resume_channel("exchange")
    assert [message.attempt for message in shop.claim_messages("exchange")] == [2]


def test_a_request_that_waited_behind_its_order_comes_as_a_second_attempt_and_in_its_turn(shop):
    buy(shop)
    shop.amend_order("ann", "o1", "a1", 150)
    shop.pause_after_restore("a drill")
    shop.resume_channel("exchange")
    assert [message.kind for message in shop.claim_messages("exchange")] == ["submit"]
    shop.report_accepted("ann", "o1")
    assert [(message.kind, message.attempt) for message in shop.claim_messages("exchange")] == [("amend", 2)]


def test_a_cancel_releases_at_once_only_what_the_original_cannot_have_sent(shop):
    shop.open_account("pat", 100)
    shop.place_order("pat", "on paper", "AAPL", "buy", 1, 10)
    buy(shop, "before", 1)
    shop.pause_after_restore("a drill")
    buy(shop, "after", 1)
    assert shop.cancel_order("ann", "before").state == "cancel_requested"
    assert shop.cancel_order("ann", "after").state == "cancelled"
    assert shop.cancel_order("pat", "on paper").state == "cancelled"


def test_a_cancelled_saga_undoes_a_step_that_the_original_may_have_run(shop):
    shop.create_channel("stock", "participant")
    shop.define_saga("checkout", [{"name": "hold", "channel": "stock", "compensation": "free"}])
    shop.start_saga("checkout", "b1")
    shop.pause_after_restore("a drill")
    assert shop.cancel_saga("checkout", "b1").state == "compensating"
    shop.resume_channel("stock")
    assert [message.kind for message in shop.claim_messages("stock")] == ["free"]
