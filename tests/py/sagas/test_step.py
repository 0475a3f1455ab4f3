"""What a participant's function is given, and what is logged and traced of it."""

import dataclasses
import json
import logging
import re
from decimal import Decimal

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from earmark.worker import SagaFilter, Worker
from earmark.worker.services import Participant, Step, StepFailed, dumps, loads, plain
from releases import REPOSITORY
from sagas.helpers import serve

TRACE, PARENT = 0x4BF92F3577B34DA6A3CE929D0E0E4736, 0x00F067AA0BA902B7


@pytest.fixture
def earmark(earmark):
    earmark.create_channel("p", "participant")
    earmark.define_saga("s", [{"name": "do", "channel": "p", "compensation": "undo"}])
    return earmark


def test_a_step_and_its_compensation_get_their_item_arguments_and_keys(earmark, conn):
    participant, steps = Participant(external=True), []
    participant.on("do")(steps.append)
    participant.on("undo")(steps.append)

    @participant.on("last")
    def last(step):
        raise StepFailed("no", {"why": 1})

    each = {"for_each": "$.input.prices[*]", "with": {"price": "$.item", "unit": "EUR"}}
    earmark.define_saga(
        "s",
        [{"name": "do", "channel": "p", "compensation": "undo", **each}, {"name": "last", "channel": "p"}],
    )
    earmark.start_saga("s", "b", {"prices": [Decimal("19.99")]}, context={"tenant": "t"})
    serve(conn, Worker("p", participant.handler()))

    do, undo = steps
    for step in steps:
        assert (step.saga, step.name, step.item, step.context) == (
            "s",
            "do[0]",
            Decimal("19.99"),
            {"tenant": "t"},
        )
        assert json.dumps([step.index, plain(step.arguments)]) == '[0, {"unit": "EUR", "price": 19.99}]'
    assert (do.phase, do.undoes, do.failure) == ("forward", None, None)
    assert (undo.phase, undo.undoes, undo.failure["result"]) == (
        "compensation",
        do.idempotency_key,
        {"why": 1},
    )
    assert len({do.idempotency_key, undo.idempotency_key, str(do.message_id)}) == 3


def test_the_docs_list_every_attribute_of_a_step():
    page = (REPOSITORY / "docs/participants.md").read_text(encoding="utf-8")
    table = page.partition("| Of a `Step` |")[2].partition("\n\n")[0]
    listed = {name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    assert listed == {field.name for field in dataclasses.fields(Step)} - {"_work"} | {"connection"}


@pytest.mark.parametrize("number", ["40", "0.1", "19.90", "-1234567890123.45", "1e-7", "9" * 30])
def test_a_number_passes_through_json_dumps_and_back_unchanged(number):
    sent = json.dumps(plain({"amounts": [Decimal(number)]}))
    assert loads(dumps(json.loads(sent))) == loads(sent) == {"amounts": [Decimal(number)]}


@pytest.mark.parametrize("number", ["0.123456789012345678", "1e-500", "1e500"])
def test_a_number_that_a_float_would_round_is_refused_and_dumps_keeps_it(number):
    with pytest.raises(ValueError, match="dumps"):
        plain([Decimal(number)])
    assert loads(dumps([Decimal(number)]).encode()) == [Decimal(number)]


@pytest.mark.parametrize(("place", "incidents"), [("inbox", []), ("external", ["late_success"])])
def test_a_success_after_its_compensation_calls_a_person_unless_an_inbox_kept_them_in_order(
    frozen, conn, inbox, empty_dsn, place, incidents
):
    participant = Participant(database=empty_dsn) if place == "inbox" else Participant(external=True)
    second, undone = participant.handler(), []
    participant.on("undo")(undone.append)

    def turn_back(*_):
        frozen.cancel_saga("s", "b")
        serve(conn, Worker("p", second))

    participant.on("do")(turn_back if place == "external" else lambda step: None)
    first = participant.handler()
    frozen.start_saga("s", "b")
    Worker("p", first, hook=lambda boundary, _: boundary == "after_send" and turn_back()).step(conn)
    first.close()
    second.close()
    assert (frozen.saga("s", "b").state, len(undone)) == ("compensated", 1)
    assert [incident.kind for incident in frozen.open_incidents()] == incidents


@pytest.mark.parametrize("place", ["here", "inbox"])
def test_the_compensation_of_a_signal_runs(earmark, conn, inbox, empty_dsn, place):
    participant, refunded = Participant(database=empty_dsn if place == "inbox" else None), []
    participant.on("refund")(lambda step: refunded.append(step.results["paid"]))
    paid = {"name": "paid", "signal": True, "channel": "p", "compensation": "refund"}
    earmark.define_saga("s", [paid, {"name": "nap", "sleep": "1 day"}])
    earmark.start_saga("s", "b")
    earmark.signal_saga("s", "b", "paid", "post 1", result={"amount": 5})
    earmark.cancel_saga("s", "b")
    handler = participant.handler()
    serve(conn, Worker("p", handler))
    handler.close()
    assert (earmark.saga("s", "b").state, refunded) == ("compensated", [{"amount": 5}])


def test_the_workers_and_a_functions_log_lines_name_the_saga(earmark, conn, caplog, monkeypatch):
    participant = Participant(external=True)

    @participant.on("do")
    async def do(step):
        logging.getLogger("shop").warning("calling")
        raise OSError

    monkeypatch.setattr(caplog.handler, "filters", [SagaFilter()])
    earmark.start_saga("s", "order\u202e 7")
    Worker("p", participant.handler()).step(conn)
    own, workers = caplog.records
    assert (own.saga, own.business_id, own.about) == ("s", "order\u202e 7", r"saga 's' 'order\u202e 7': ")
    assert (workers.about, r"of saga 's' 'order\u202e 7' failed" in workers.message) == ("", True)


def test_a_steps_span_continues_the_trace_in_the_sagas_context(earmark, conn, monkeypatch):
    provider, spans, participant = TracerProvider(), InMemorySpanExporter(), Participant(external=True)
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)

    @participant.on("do")
    async def do(step):
        trace.get_tracer("shop").start_span("call").end()
        raise StepFailed("no")

    earmark.start_saga("s", "b", context={"traceparent": f"00-{TRACE:032x}-{PARENT:016x}-01", "baggage": 5})
    Worker("p", participant.handler()).step(conn)
    call, step = spans.get_finished_spans()
    assert (step.name, step.context.trace_id, step.parent.span_id) == ("s do", TRACE, PARENT)
    assert (step.attributes["earmark.business_id"], step.status.is_ok) == ("b", False)
    assert call.parent.span_id == step.context.span_id
