"""A subscriber: a function for each topic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from earmark import Message
from earmark.client.values import JsonText, from_json, to_json
from earmark.worker import Connection, Shift
from earmark.worker.coroutines import awaited
from earmark.worker.services.service import Function, Service
from earmark.worker.services.work import Answer, Work


@dataclass(frozen=True, slots=True)
class Event:
    """What a subscriber's function is given. Numbers in JSON are `Decimal`."""

    message_id: UUID
    attempt: int
    topic: str
    key: str
    payload: Any = field(repr=False)
    _work: Work = field(repr=False)

    @property
    def connection(self) -> Connection:
        """The subscriber's database, in the transaction that records the event as handled."""
        return self._work.connection


@dataclass(frozen=True, slots=True)
class Publish:
    """An event that follows from the one in hand, by default with the same key."""

    topic: str
    payload: Any = field(default_factory=dict)
    key: str | None = None


Following = Publish | Iterable[Publish] | None


class Subscriber(Service[Event, Following]):
    """To return acknowledges the event, and publishes what is returned in the same transaction.

    After an exception the function's writes are undone, and the event comes again.
    """

    def function_for(self, kind: str) -> Function[Event, Following]:
        """The topic's own function, or else that of the longest topic with a * that stands for it."""
        patterns = (kind[:length] + "*" for length in range(len(kind), -1, -1))
        return super().function_for(next((t for t in (kind, *patterns) if t in self._functions), kind))

    def run(self, message: Message, work: Work) -> Answer:
        event = Event(message.message_id, message.attempt, message.kind, message.key, message.payload, work)
        with work.attempt():
            returned: Following = awaited(self.function_for(message.kind)(event))
            following = [returned] if isinstance(returned, Publish) else list(returned or ())
            if not all(isinstance(each, Publish) for each in following):
                raise TypeError(f"the function for {message.kind!r} must return Publish objects, or None")
            rows = [(each.topic, each.key or message.key, each.payload) for each in following]
            return Answer("succeeded", JsonText(to_json("payload", rows)))

    def send(self, answers: Sequence[tuple[Message, Answer]], shift: Shift) -> None:
        for message, answer in answers:
            # False: another delivery was acknowledged first, and has published the same.
            if shift.earmark.ack_message(message.message_id):
                _publish(message, answer, shift)

    def rehearse(self, message: Message, answer: Answer, shift: Shift) -> None:
        if from_json(answer.result):
            with shift.connection.transaction(force_rollback=True):
                _publish(message, answer, shift)

    def inbox_key(self, message: Message) -> tuple[str, str, str]:
        return message.key, str(message.message_id), "forward"


def _publish(message: Message, answer: Answer, shift: Shift) -> None:
    for number, (topic, key, payload) in enumerate(from_json(answer.result)):
        shift.earmark.publish_event(topic, key, f"{message.message_id}/{number}", payload)
