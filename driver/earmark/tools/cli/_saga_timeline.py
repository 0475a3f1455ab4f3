"""A saga's story, for `earmark timeline`."""

from collections.abc import Iterator

from rich.text import Text

from earmark import Earmark, Saga, SagaMessage
from earmark.tools.cli import incidents
from earmark.tools.cli._axis import Axis
from earmark.tools.cli._listing import Filters
from earmark.tools.cli._shared import console, in_utc, safe

SENT, ENDED, BOTH = "○", "●", "◉"
STYLES = {"succeeded": "green", "failed": "red", "waiting": "yellow", "unknown": "yellow"}


def draw_saga(earmark: Earmark, saga: Saga) -> None:
    """Print a line for each of a saga's messages, from when it was sent to when it ended."""
    messages = earmark.saga_messages(saga.saga_id)
    axis = Axis(saga.started_at, saga.finished_at or earmark.clock(), min(max(console.width - 30, 12), 60))
    title = f"Saga {saga.name} {saga.business_id} (version {saga.definition_version}, id {saga.saga_id})"
    console.print(safe(title, "bold"))
    console.print(Text(f"From {in_utc(saga.started_at)}.  {SENT} sent  {ENDED} ended  {BOTH} both\n", "dim"))
    for message in messages:
        for line in _lines(message, axis):
            console.print(line)
    console.print(Text(), _ending(saga), sep="\n")
    filters = Filters()
    filters.compare("saga_id = {}", saga.saga_id)
    incidents.draw(incidents.open_ones(earmark, filters), earmark.clock())


def _lines(message: SagaMessage, axis: Axis) -> Iterator[Text]:
    undoes = f", undoing {message.step}" if message.phase == "compensation" else ""
    deliveries = f", delivered {message.attempts} times" if message.attempts > 1 else ""
    error = f" ({message.error})" if message.error else ""
    name = message.step if message.phase == "forward" else message.kind  # An item's step has its index.
    where = f" on {message.channel}" if message.channel else ""
    yield Text.assemble(
        safe(f"{name}{where}{undoes}: "),
        safe(message.state.replace("_", " "), STYLES.get(message.state, "")),
        safe(deliveries + error),
    )
    first, last = axis.place(message.sent_at), axis.place(message.ended_at or axis.end)
    marks = {first: SENT}
    if message.ended_at:
        marks[last] = BOTH if first == last else ENDED
    times = (axis.offset(message.sent_at).rjust(12), axis.offset(message.ended_at).rjust(12))
    yield Text.assemble("  ", axis.line(first, last, marks), *times)


def _ending(saga: Saga) -> Text:
    at = f" at {saga.current_step}" if saga.current_step else ""
    why = {
        "failed": f" because {saga.failed_step} failed",
        "cancelled": " because it was cancelled",
        "timeout": f" because {saga.failed_step} timed out",
        "operator": " by an operator's decision",
    }.get(saga.reason or "", "")
    waiting = f" Waiting for {saga.waiting_for}." if saga.waiting_for else ""
    wakes = f" It wakes at {in_utc(saga.wakes_at)}." if saga.wakes_at else ""
    return safe(f"Now {saga.state}{at}{why}.{waiting}{wakes}", "bold")
