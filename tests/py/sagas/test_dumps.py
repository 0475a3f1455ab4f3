"""What a real pg_dump holds of a saga, and what a copy that is restored from one sends."""

import subprocess

import psycopg
import pytest

from earmark import Earmark
from earmark.tools.sweeper import drain
from sagas.helpers import advance, column

ADDRESS = "12 Quince Lane"
PLACES = {
    "sagas",
    "saga_history",
    "saga_signals",
    "held_replies",
    "incidents",
    "messages",
}


def dump(cluster, dsn, *options):
    return subprocess.check_output([cluster.bin / "pg_dump", "--no-owner", *options, dsn], text=True)


def tables_with_the_address(cluster, dsn):
    tables = dump(cluster, dsn, "--data-only").split("\nCOPY ")[1:]
    return {table.split()[0].partition(".")[2] for table in tables if ADDRESS in table}


def spread_the_address(earmark):
    """Runs a saga to its end, with the address in all that callers, participants and subscribers say."""
    said = f"no such street: {ADDRESS}"
    earmark.create_channel("p", "participant")
    earmark.create_channel("watch", "subscriber", ["saga.*", "incident.*"])
    earmark.create_channel("pager", "subscriber", ["alert.*"])
    label = {"for_each": "$.input.to[*]", "with": {"to": "$.item"}, "compensation": "tear", "max_attempts": 1}
    steps = [{"name": "label", "channel": "p", **label}, {"name": "paid", "signal": True}]
    earmark.define_saga("s", [*steps, {"name": "post", "channel": "p"}])
    earmark.start_saga("s", "b", {"to": [ADDRESS]}, context={"baggage": ADDRESS})
    for signal_id in "12":
        earmark.signal_saga("s", "b", "paid", signal_id, "succeeded", ADDRESS, said)

    [message] = earmark.claim_messages("p")
    earmark.fail_message(message.message_id, said)
    advance(earmark, 301)
    earmark.reply(message.message_id, "succeeded", ADDRESS)
    assert earmark.reply(message.message_id, "failed", ADDRESS, said) == "held"
    for kind in ("post", "tear"):
        [message] = earmark.claim_messages("p")
        assert message.kind == kind
        earmark.reply(message.message_id, "failed", ADDRESS, said)
    advance(earmark, 60)
    for incident in earmark.open_incidents():
        earmark.resolve_incident(
            incident.incident_id, "dismiss" if incident.step == "paid" else "skip", "done"
        )

    # The subscribers choke on it, and quote it.
    [event] = earmark.claim_messages("watch")
    while ADDRESS not in str(event.payload):
        earmark.ack_message(event.message_id)
        [event] = earmark.claim_messages("watch")
    for each in (event, *earmark.claim_messages("pager")):
        earmark.fail_message(each.message_id, f"cannot read {each.payload}")
    advance(earmark, 301)
    assert earmark.saga("s", "b").state == "compensated"


@pytest.mark.parametrize("by", ["an operator", "saga_retention"])
def test_a_dump_has_no_trace_of_a_redacted_address(cluster, dsn, frozen, by):
    spread_the_address(frozen)
    assert tables_with_the_address(cluster, dsn) == PLACES

    if by == "an operator":
        frozen.redact_saga("s", "b", "the customer asked")
    else:
        frozen.configure("saga_retention", "1 minute")
        drain(frozen)
    assert ADDRESS not in dump(cluster, dsn)

    # Nor does it come back with what was still to be delivered.
    advance(frozen, 301)
    for channel in ("watch", "pager"):
        while events := frozen.claim_messages(channel):
            assert ADDRESS not in str(events)
            for event in events:
                frozen.ack_message(event.message_id)
    assert tables_with_the_address(cluster, dsn) == set()


def test_a_restored_copy_sends_the_key_with_which_the_original_charged(cluster, dsn, empty_dsn, frozen):
    def charge(earmark):
        [quote] = earmark.claim_messages("p")
        earmark.reply(quote.message_id, "succeeded")
        [message] = earmark.claim_messages("p")
        assert message.kind == "charge"
        return message

    frozen.create_channel("p", "participant")
    frozen.define_saga("s", [{"name": name, "channel": "p"} for name in ("quote", "charge")])
    frozen.start_saga("s", "b")
    backup = dump(cluster, dsn)
    original = charge(frozen)

    psql = [cluster.bin / "psql", empty_dsn, "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", "-"]
    subprocess.run(psql, input=backup, text=True, check=True, stdout=subprocess.DEVNULL)
    with psycopg.connect(empty_dsn, autocommit=True) as conn:
        copy = Earmark(conn)
        column(conn, "select channel from earmark.pause_after_restore('the disk failed')")
        copy.resume_channel("p")
        again = charge(copy)
    assert again.message_id != original.message_id
    assert again.payload["idempotency_key"] == original.payload["idempotency_key"]
