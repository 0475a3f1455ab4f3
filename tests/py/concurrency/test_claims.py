"""An order is either cancelled here or handed to the venue, never both."""

import pytest

pytestmark = pytest.mark.usefixtures("no_multixact")


@pytest.fixture(params=["of the account", "of the channel"])
def claim(request, duel, account):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 10, 50)
    key = account if request.param == "of the account" else None
    return lambda earmark: [m.kind for m in earmark.claim_messages("exchange", key=key) if m.key == account]


def test_a_cancel_behind_a_claim_releases_only_if_the_claim_rolls_back(duel, account, claim, ending):
    assert claim(duel.first) == ["submit"]
    order = duel.behind(lambda second: second.cancel_order(account, "o"), ending)
    expected = {"commit": ("cancel_requested", 500), "rollback": ("cancelled", 0)}
    assert (order.state, order.reserved) == expected[ending]


def test_a_claim_passes_over_an_order_that_is_being_cancelled(duel, account, claim, ending):
    assert duel.first.cancel_order(account, "o").state == "cancelled"
    assert duel.alongside(claim) == []
    duel.end_first(ending)
    assert claim(duel.earmark) == {"commit": [], "rollback": ["submit"]}[ending]


def test_two_claims_never_share_a_message(duel, claim, ending):
    assert claim(duel.first) == ["submit"]
    assert duel.alongside(claim) == []
    duel.end_first(ending)
    assert claim(duel.earmark) == {"commit": [], "rollback": ["submit"]}[ending]


def test_a_lease_is_not_extended_behind_the_answer(duel, account, ending):
    duel.earmark.place_order(account, "o", "AAPL", "buy", 10, 50)
    [message] = duel.earmark.claim_messages("exchange", key=account)
    duel.first.report_accepted(account, "o")
    extended = duel.behind(lambda second: second.extend_lease(message.message_id, "1 minute"), ending)
    assert extended == (ending == "rollback")
