"""Batches, the sweep, incidents, settings and the clock."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from earmark.client.api.orders import Order
from earmark.client.methods import function, many, one, scalar, view
from earmark.client.values import Calls, Json, Number

__all__ = ["BatchResult", "Incident", "Setting", "SweepJob", "SweepResult", "TryBatchResult", "Violation"]


@dataclass(frozen=True, slots=True)
class BatchResult:
    """What became of one call of a batch. `ordinal` starts at 1."""

    ordinal: int
    outcome: str
    detail: str | None


@dataclass(frozen=True, slots=True)
class TryBatchResult(BatchResult):
    """Also `result`: the row that the single call returns, as JSON. None for a report."""

    result: Json


@dataclass(frozen=True, slots=True)
class SweepResult:
    """What one pass did, and when the next has work."""

    done: int
    failed: int
    next_due_at: datetime | None


@dataclass(frozen=True, slots=True)
class SweepJob:
    """A pg_cron job. One with no database runs in pg_cron's own."""

    job_name: str
    schedule: str
    command: str
    database: str | None


@dataclass(frozen=True, slots=True)
class Violation:
    """A broken invariant."""

    invariant: str
    account_id: str
    order_id: str | None
    detail: str


@dataclass(frozen=True, slots=True)
class Incident:
    """A row of `earmark.incidents`."""

    incident_id: int
    kind: str
    account_id: str | None
    order_id: str | None
    saga_id: str | None
    detail: str
    opened_at: datetime
    resolved_at: datetime | None
    resolution: str | None
    resolved_by: str | None
    note: str | None
    saga: str | None = None
    business_id: str | None = None
    step: str | None = None


@dataclass(frozen=True, slots=True)
class Setting:
    """A row of `earmark.settings`."""

    name: str
    value: str
    default_value: str
    description: str


class OperationMethods:
    """Batches, the sweep, incidents, settings and the clock."""

    @function(many(BatchResult))
    def batch(self, calls: Calls) -> None:
        """Run up to 10,000 calls, each `{"call": name, **arguments}`. One that fails stops no other."""

    @function(many(TryBatchResult))
    def try_batch(self, calls: Calls) -> None:
        """As `batch`, but a call on an account that another transaction holds is `busy`, and does nothing."""

    @function(one(SweepResult))
    def sweep(self, max_count: int = 1000, account_id: str | None = None) -> None:
        """Make one bounded pass over the deadlines that are due."""

    @function(scalar(str))
    def schedule_sweep(self, every: timedelta | str = timedelta(seconds=5)) -> None:
        """Have pg_cron sweep at this cadence."""

    @function(scalar(bool))
    def unschedule_sweep(self) -> None:
        """Stop pg_cron's sweep. False if there was none."""

    @function(many(SweepJob))
    def sweep_jobs(self, every: timedelta | str = timedelta(seconds=5)) -> None:
        """Read the jobs that `schedule_sweep` makes. `earmark.cron` creates them in another database."""

    @function(many(Violation))
    def check_invariants(self, account_id: str | None = None) -> None:
        """Recompute the books from the facts. The list is empty when they are right."""

    @function(one(Incident))
    def resolve_incident(self, incident_id: int, action: str, note: str) -> None:
        """Act on an incident as an operator. The note is recorded."""

    @function(one(Order))
    def close_order(self, account_id: str, order_id: str, note: str) -> None:
        """End an order that the venue lost. The note is recorded."""

    @function(one(Setting))
    def configure(self, name: str, value: Number | timedelta | bool | None) -> None:
        """Change a setting for the whole database."""

    @function(scalar(datetime))
    def clock(self) -> None:
        """Read the time that every rule goes by."""

    @function(scalar(datetime))
    def set_clock(self, at: datetime | None) -> None:
        """Freeze the clock for the whole database, or with None free it. Needs `allow_set_clock`."""

    @function(scalar(str))
    def version(self) -> None:
        """Read the release that is installed in the database."""

    @function(scalar(int))
    def schema_version(self) -> None:
        """Read the number of the last migration applied."""

    @view("settings", many(Setting), order_by="name")
    def settings(self, name: str | None = None) -> None:
        """Read the settings."""

    @view("incidents", many(Incident), order_by="opened_at, incident_id")
    def incidents(
        self,
        account_id: str | None = None,
        order_id: str | None = None,
        *,
        kind: str | None = None,
        limit: int | None = None,
    ) -> None:
        """Read incidents, resolved ones too, oldest first."""

    @view("incidents", many(Incident), where="resolved_at is null", order_by="opened_at, incident_id")
    def open_incidents(
        self,
        account_id: str | None = None,
        order_id: str | None = None,
        *,
        kind: str | None = None,
        limit: int | None = None,
    ) -> None:
        """Read the incidents that are open now, oldest first."""
