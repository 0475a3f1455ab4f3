"""Call `sweep` for a database that has no pg_cron."""

from collections.abc import Iterator

from earmark.client import Earmark
from earmark.client.api.operations import SweepResult

SHORTEST_PAUSE = 0.1


def drain(earmark: Earmark, max_count: int = 1000) -> SweepResult:
    """Sweep, a transaction a pass, until a pass finishes nothing. `failed` is that of the last pass."""
    done = 0
    while (result := earmark.sweep(max_count)).done:
        done += result.done
    return SweepResult(done, result.failed, result.next_due_at)


def passes(earmark: Earmark, max_count: int, longest_pause: float) -> Iterator[tuple[SweepResult, float]]:
    """Sweep for ever. Yield each pass's result, and the seconds for which the caller should then sleep.

    That is until the next deadline, but never past a pause that doubles while nothing gets done: another
    session may add an earlier deadline, and one that is overdue is failing or locked.
    """
    idle = SHORTEST_PAUSE
    while True:
        result = earmark.sweep(max_count)
        idle = SHORTEST_PAUSE if result.done else min(2 * idle, longest_pause)
        due_in = (result.next_due_at - earmark.clock()).total_seconds() if result.next_due_at else idle
        if due_in > 0:
            yield result, min(due_in, idle)
        else:
            yield result, 0 if result.done else idle
