"""`earmark sagas`, `incidents` and `resolve`, and what `timeline` says of waiting."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from earmark import EarmarkError, InvalidInput
from earmark.tools.cli import _shared, build_app, resolve

AWKWARD = "[red]o'%s{}\u202e"


@pytest.fixture
def run(dsn, monkeypatch):
    """A command's output, from this process."""
    monkeypatch.setattr(_shared.console, "_width", 200)

    def command(*arguments):
        return CliRunner().invoke(build_app(), [*map(str, arguments), "--dsn", dsn], catch_exceptions=False)

    return command


@pytest.fixture
def earmark(earmark):
    """Two sagas with three silent items in all, one that sleeps, one that is done and one that is new."""
    earmark.configure("allow_set_clock", True)
    earmark.set_clock(datetime(2030, 1, 1, tzinfo=UTC))
    earmark.create_channel("p", "participant")
    earmark.define_saga("pack", [{"name": "pick", "channel": "p", "for_each": "$.input[*]"}])
    earmark.define_saga("remind", [{"name": "nap", "sleep": "1 day"}])
    earmark.define_saga("pay", [{"name": "paid", "signal": True}])
    starts = [("pack", "two", [1, 2]), ("pack", AWKWARD, [1]), ("remind", "asleep"), ("pack", "done", [])]
    for start in starts:
        earmark.start_saga(*start)
        earmark.set_clock(earmark.clock() + timedelta(minutes=15))
    earmark.sweep()
    earmark.start_saga("pay", "new")
    return earmark


def listed(run, *arguments, column="business_id"):
    return [row[column] for row in json.loads(run(*arguments, "--json").stdout)]


def test_sagas_are_listed_by_each_filter(earmark, run):
    expected = {
        (): ["two", AWKWARD, "asleep", "new"],
        ("--all",): ["new", "done", "asleep", AWKWARD, "two"],
        ("pack",): ["two", AWKWARD],
        ("--business-id", AWKWARD): [AWKWARD],
        ("--business-id", "done"): ["done"],
        ("--state", "completed"): ["done"],
        ("--step", "pick"): ["two", AWKWARD],
        ("--waiting-for", "person"): ["two", AWKWARD],
        ("--waiting-for", "timer"): ["asleep"],
        ("--waiting-for", "signal"): ["new"],
        ("--older-than", "45 minutes"): ["two", AWKWARD],
        ("remind", "--older-than", "45 minutes"): [],
        ("--limit", "1"): ["two"],
    }
    assert {filters: listed(run, "sagas", *filters) for filters in expected} == expected


def test_a_finished_saga_that_needs_a_person_is_found(earmark, run):
    earmark.cancel_saga("pay", "new")
    earmark.signal_saga("pay", "new", "paid", "late")
    assert listed(run, "sagas", "pay", "--waiting-for", "person", column="state") == ["compensated"]


def test_incidents_are_listed_by_each_filter(earmark, run):
    expected = {
        (): ["pick[0]", "pick[0]", "pick[1]"],
        ("--business-id", AWKWARD): ["pick[0]"],
        ("--step", "pick[1]"): ["pick[1]"],
        ("--saga", "pack", "--step", "pick", "--kind", "unanswered"): ["pick[0]", "pick[0]", "pick[1]"],
        ("--step", "pic"): [],
        ("--account", "ann"): [],
        ("--older-than", "1 minute"): [],
    }
    assert {
        filters: sorted(listed(run, "incidents", *filters, column="step")) for filters in expected
    } == expected


@pytest.mark.parametrize("command", [["sagas"], ["incidents"], ["status"], ["timeline", "pack", AWKWARD]])
def test_stored_text_is_printed_as_text(earmark, run, command):
    printed = run(*command).stdout
    assert r"[red]o'%s{}\u202e" in printed and "\u202e" not in printed


def test_a_list_that_is_cut_short_says_so(earmark, run):
    assert "more than these 2" in run("incidents", "--limit", 2).stderr
    assert run("incidents", "--limit", 3).stderr == ""


def test_a_bad_age_is_refused_even_with_nothing_to_list(run):
    with pytest.raises(InvalidInput, match="soon"):
        run("incidents", "--older-than", "soon")


def test_status_leads_with_the_worst_and_names_the_saga(earmark, run):
    printed = run("status").stdout
    assert printed.startswith("critical: unclaimed_messages (p): ")
    assert printed.index("unanswered (pack, two, step pick[1])") < printed.index("Verdict")


def test_a_timeline_names_items_timers_and_incidents(earmark, run):
    assert all(words in run("timeline", "pack", "two").stdout for words in ("pick[1] on p: ", "Incident "))
    asleep = run("timeline", "remind", "asleep").stdout
    assert "nap: sleeping" in asleep and "It wakes at 2030-01-02 00:30:00 UTC." in asleep


def test_resolve_acts_on_ids_and_one_that_has_closed_is_no_error(earmark, run):
    first, second, third = (incident.incident_id for incident in earmark.open_incidents())
    earmark.resolve_incident(first, "skip", "by hand")
    assert run("resolve", "retry", first, second, second, "--note", "mended").stdout == (
        "2 of 2 resolved, 1 by skip, 1 by retry.\n"
    )
    assert listed(run, "incidents", column="incident_id") == [third]
    assert listed(run, "incidents", "--all", column="note") == [None, "mended", "by hand"]


def test_resolve_acts_on_what_filters_find_only_when_told_yes(earmark, run, monkeypatch):
    command = ["resolve", "skip", "--business-id", "two", "--note", "by hand"]
    with pytest.raises(EarmarkError, match="add --yes to act on the 2"):
        run(*command)
    assert len(earmark.open_incidents()) == 3
    monkeypatch.setattr(resolve, "_AT_ONCE", 1)
    assert run(*command, "--yes").stdout == "2 of 2 resolved, 2 by skip.\n"
    assert (earmark.saga("pack", "two").state, listed(run, "incidents")) == ("completed", [AWKWARD])


@pytest.mark.parametrize("choice", [["--yes"], [1, "--kind", "unanswered"]])
def test_resolve_needs_ids_or_filters_and_not_both(run, choice):
    done = run("resolve", "skip", *choice, "--note", "n")
    assert done.exit_code == 2 and "either ids or filters" in done.stderr


def test_a_saga_is_found_by_each_of_its_open_steps(earmark, run):
    group = [
        {"name": "a", "channel": "p"},
        {"name": "b", "channel": "p"},
        {"name": "c", "channel": "p", "for_each": "$.input[*]"},
        {"name": "signed", "signal": True},
        {"name": "bad", "channel": "p", "with": {"n": "$.input.n"}},
    ]
    earmark.define_saga("wide", [group, {"name": "later", "channel": "p"}])
    earmark.start_saga("wide", "one", [1, 2])
    for message in earmark.claim_messages("p"):
        if message.payload["step"] == "c[0]":
            earmark.reply(message.message_id, "succeeded")
    steps = ["a", "b", "c", "c[0]", "c[1]", "signed", "bad", "later"]
    found = [step for step in steps if listed(run, "sagas", "--step", step) == ["one"]]
    assert found == ["a", "b", "c", "c[1]", "signed", "bad"]
