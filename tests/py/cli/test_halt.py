"""`earmark halt`."""

import pytest
from psycopg.conninfo import make_conninfo

from earmark import EarmarkError


def test_it_exits_0_only_when_nothing_is_live_and_one_lift_ends_it(run, superuser_dsn, earmark):
    dsn = make_conninfo(superuser_dsn, options="-c role=earmark_operator")
    earmark.create_channel("exchange", "venue")
    for account, venue in [("[b]ann\u202e", "exchange"), ("pat", "paper")]:
        earmark.open_account(account, 1000, venue)
        earmark.place_order(account, "o1", "XYZ", "buy", 1, 10)
    earmark.report_accepted("[b]ann\u202e", "o1")
    earmark.paper_step()

    waiting = run("halt", "--wait", 0, "--dsn", dsn)
    assert waiting.exit_code == 1 and "Still live" in waiting.stdout
    assert "[b]ann\\u202e  o1     buy 1 XYZ at limit 10.00  cancel_requested" in waiting.stdout
    earmark.report_cancelled("[b]ann\u202e", "o1", earmark.clock(), 0)
    done = run("halt", "--dsn", dsn)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "Nothing is live.")
    assert earmark.order("pat", "o1").state == "cancelled"
    assert earmark.place_order("pat", "o2", "XYZ", "buy", 1, 10).reason == "halted"

    assert run("halt", "--lift", "--dsn", dsn).exit_code == 0
    assert earmark.place_order("pat", "o3", "XYZ", "buy", 1, 10).state == "accepted"


def test_a_lift_ends_only_what_it_names_and_a_lifted_id_halts_nothing(run, dsn, earmark):
    earmark.open_account("pat", 1000)
    earmark.place_order("pat", "o1", "XYZ", "buy", 1, 10)
    assert run("halt", "cheat", "--account", "pat", "--no-cancel", "--dsn", dsn).exit_code == 1
    assert run("halt", "--symbol", "abc", "--dsn", dsn).exit_code == 0
    assert earmark.order("pat", "o1").state == "accepted"
    with pytest.raises(EarmarkError, match="no halt of everything"):
        run("halt", "--lift", "--dsn", dsn)
    assert "Still halted: symbol ABC" in run("halt", "cheat", "--lift", "--dsn", dsn).stdout
    with pytest.raises(EarmarkError, match="nothing is halted"):
        run("halt", "cheat", "--account", "pat", "--no-cancel", "--dsn", dsn)
