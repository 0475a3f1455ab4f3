"""Sagas and events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from earmark.client.methods import function, many, one, scalar, scalars, view
from earmark.client.values import Json

__all__ = ["Saga", "SagaMessage", "SagaPayloads", "SagaStep"]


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


@dataclass(frozen=True, slots=True)
class SagaStep:
    """A step or a compensation, over all of its messages."""

    saga_id: str
    step: str
    phase: str
    kind: str
    channel: str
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
    channel: str
    message_id: UUID | None
    state: str
    attempts: int
    sent_at: datetime
    claimed_at: datetime | None
    ended_at: datetime | None
    error: str | None


@dataclass(frozen=True, slots=True)
class SagaPayloads:
    """What only participants and operators see of a saga."""

    input: Any
    results: Any
    failure: Any


class SagaMethods:
    """Sagas and events."""

    @function(scalar(int))
    def define_saga(self, name: str, steps: Json) -> None:
        """Check and store a saga's steps. Returns their version, which is new if they have changed."""

    @function(one(Saga))
    def start_saga(self, name: str, business_id: str, input: Json = None) -> None:
        """Start a saga, once for a name and business id."""

    @function(one(Saga))
    def cancel_saga(self, name: str, business_id: str) -> None:
        """Turn a saga back, unless its pivot has been sent."""

    @function(scalar(str))
    def reply(
        self, message_id: UUID | str, outcome: str, result: Json = None, error: str | None = None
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

    @view("saga_payloads", one(SagaPayloads))
    def saga_payloads(self, saga_id: str) -> None:
        """Read a saga's input and results. For operators."""
