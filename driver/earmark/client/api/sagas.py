"""Sagas and events."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from earmark.client.api.operations import Incident
from earmark.client.methods import function, many, one, scalar, scalars, view
from earmark.client.values import Json

__all__ = ["Saga", "SagaMessage", "SagaPayloads", "SagaSignal", "SagaStep"]


@dataclass(frozen=True, slots=True)
class Saga:
    """A row of `earmark.sagas`."""

    saga_id: str
    name: str
    definition_version: int
    business_id: str
    state: str
    current_step: str | None
    attempt: int
    next_retry_at: datetime | None
    needs_attention: bool
    started_at: datetime
    finished_at: datetime | None
    reason: str | None
    failed_step: str | None
    error: str | None
    waiting_for: str | None = None
    wakes_at: datetime | None = None
    redacted_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class SagaStep:
    """A step or a compensation, over all of its messages."""

    saga_id: str
    step: str
    phase: str
    kind: str
    channel: str | None
    message_id: UUID | None
    state: str
    attempts: int
    started_at: datetime
    finished_at: datetime | None
    next_retry_at: datetime | None
    error: str | None


@dataclass(frozen=True, slots=True)
class SagaMessage:
    """One line of a saga's story."""

    step: str
    phase: str
    kind: str
    channel: str | None
    message_id: UUID | None
    state: str
    attempts: int
    sent_at: datetime
    claimed_at: datetime | None
    ended_at: datetime | None
    error: str | None
    item_index: int | None = None
    idempotency_key: UUID | None = None


@dataclass(frozen=True, slots=True)
class SagaSignal:
    """A row of `earmark.saga_signals`. Only operators see its result."""

    step: str
    signal_id: str
    outcome: str
    state: str
    error: str | None
    received_at: datetime
    result: Any


@dataclass(frozen=True, slots=True)
class SagaPayloads:
    """What only participants and operators see of a saga."""

    input: Any
    results: Any
    failure: Any
    context: Any = None


class SagaMethods:
    """Sagas and events."""

    @function(scalar(int))
    def define_saga(self, name: str, steps: Json, restore: bool = False) -> None:
        """Check and store a saga's steps. Returns their version. `restore` makes older steps the newest."""

    @function(one(Saga))
    def start_saga(
        self,
        name: str,
        business_id: str,
        input: Json = None,
        version: int | None = None,
        context: Json = None,
    ) -> None:
        """Start a saga, once for a name and business id. `context` is in every payload."""

    @function(scalar(str))
    def signal_saga(
        self,
        name: str,
        business_id: str,
        step: str,
        signal_id: str,
        outcome: str = "succeeded",
        result: Json = None,
        error: str | None = None,
    ) -> None:
        """Answer a step that waits for a signal. Returns `applied`, `stored`, `duplicate` or `held`."""

    @function(one(Saga))
    def redact_saga(self, name: str, business_id: str, note: str) -> None:
        """Remove a finished saga's input, results, context and error texts."""

    @function(many(Incident))
    def resolve_incidents(self, incident_ids: Sequence[int], action: str, note: str) -> None:
        """Act on many incidents as an operator. One that has closed is no error."""

    @function(one(Saga))
    def cancel_saga(self, name: str, business_id: str) -> None:
        """Turn a saga back, unless its pivot has been sent."""

    @function(scalar(str))
    def reply(
        self,
        message_id: UUID | str,
        outcome: str,
        result: Json = None,
        error: str | None = None,
        fenced: bool = False,
    ) -> None:
        """Answer a step: `succeeded` or `failed`. Returns `applied`, `duplicate` or `held`."""

    @function(scalars(str))
    def reply_all(self, replies: Json) -> None:
        """Answer up to 1,000 steps, each a mapping of `reply`'s arguments. Returns what it would for each."""

    @function(scalar(str))
    def publish_event(self, topic: str, key: str, event_id: str, payload: Json = None) -> None:
        """Write an event for each subscriber of its topic. Returns `applied` or `duplicate`."""

    @view("sagas", one(Saga))
    def saga(self, name: str, business_id: str) -> None:
        """Read one saga."""

    @view("sagas", many(Saga), order_by="saga_id desc")
    def sagas(
        self, name: str | None = None, state: str | None = None, saga_id: str | None = None, limit: int = 1000
    ) -> None:
        """List sagas, newest first."""

    @view("saga_steps", many(SagaStep), order_by="ordinal")
    def saga_steps(self, saga_id: str) -> None:
        """List the steps and compensations that a saga has reached."""

    @view("saga_messages", many(SagaMessage), order_by="ordinal")
    def saga_messages(self, saga_id: str) -> None:
        """List a saga's messages, in the order in which they were sent."""

    @view("saga_signals", many(SagaSignal), order_by="received_at, signal_id")
    def saga_signals(self, saga_id: str) -> None:
        """List the signals that a saga has had."""

    @view("saga_payloads", one(SagaPayloads))
    def saga_payloads(self, saga_id: str) -> None:
        """Read a saga's input and results. For operators."""
