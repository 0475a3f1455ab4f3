"""A saga's participant: a function for each step and each compensation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from earmark import Message
from earmark.client.values import JsonText, to_json
from earmark.worker import Connection, Shift
from earmark.worker.coroutines import awaited
from earmark.worker.faults import printable
from earmark.worker.logs import serving
from earmark.worker.services.service import Service, require_duration
from earmark.worker.services.tracing import span_of
from earmark.worker.services.work import NOTHING, Answer, Work

_REPLIES_AT_ONCE = 1000
_NOT_IN_INBOX = (
    "the step succeeded, but not through this inbox (was it done by hand, or pruned?), "
    "so undo it by hand and skip"
)


class StepFailed(Exception):
    """The step was refused for a business reason, and had no effect. Readers of the views see the text."""

    def __init__(self, error: str, result: object = None) -> None:
        super().__init__(error)
        self.result = result


@dataclass(frozen=True, slots=True)
class Later:
    """What an external function returns if somebody else will `reply` to `step.message_id`.

    With no reply `within` that time, the message comes again.
    """

    within: timedelta

    def __post_init__(self) -> None:
        require_duration("within", self.within)


@dataclass(frozen=True, slots=True)
class Step:
    """What a participant's function is given. Numbers in JSON are `Decimal`."""

    message_id: UUID
    attempt: int
    saga_id: str
    business_id: str
    name: str
    input: Any = field(repr=False)
    results: dict[str, Any] = field(repr=False)
    failure: dict[str, Any] | None = field(repr=False)
    _work: Work = field(repr=False)
    saga: str = ""
    phase: str = "forward"
    idempotency_key: str = ""
    undoes: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict, repr=False)  # The step's `with`.
    item: Any = field(default=None, repr=False)
    index: int | None = None
    context: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def connection(self) -> Connection:
        """The participant's database, in the transaction that records the answer."""
        return self._work.connection


class Participant(Service[Step, object]):
    """To return is success, and the value is the result. `StepFailed` is a failure.

    Any other exception is transient: the function's writes are undone, and the message comes again.
    """

    serves_sagas = True

    def run(self, message: Message, work: Work) -> Answer:
        function, payload = self.function_for(message.kind), message.payload
        # Here a step commits with its answer, so one that has no result never ran.
        local = self.database is None and not self.external
        if local and payload["phase"] == "compensation" and payload["step"] not in payload["results"]:
            return Answer("succeeded")
        try:
            with serving(message), span_of(message), work.attempt():
                return self._answer_from(awaited(function(_step(message, work))), work)
        except StepFailed as failure:
            return Answer("failed", _written(failure.result), printable(str(failure)))

    def _answer_from(self, returned: object, work: Work) -> Answer:
        if not isinstance(returned, Later):
            work.has_succeeded = True
            return Answer("succeeded", _written(returned))
        if not self.external:
            # Its writes would commit with no answer, and its compensation would take it for never run.
            raise TypeError("only an external participant can answer later: follow this step with a signal")
        return Answer("later", comes_within=returned.within)

    def send(self, answers: Sequence[tuple[Message, Answer]], shift: Shift) -> None:
        # A transaction here, or the inbox, keeps a step from taking effect after its compensation.
        fenced = not self.external
        if len(answers) == 1:
            [(message, answer)] = answers
            # To `reply_all` null is the default. A redelivery must give the same answer, alone or in company.
            result = NOTHING if answer.result.strip() == "null" else answer.result
            shift.earmark.reply(message.message_id, answer.outcome, result, answer.error, fenced)
            return
        replies = [_reply(message, answer, fenced) for message, answer in answers]
        for first in range(0, len(replies), _REPLIES_AT_ONCE):
            shift.earmark.reply_all(replies[first : first + _REPLIES_AT_ONCE])

    def inbox_key(self, message: Message) -> tuple[str, str, str]:
        payload = message.payload
        # A signal never passed through the inbox, which would therefore skip its compensation.
        return (
            payload["saga_id"],
            payload["step"],
            "forward" if payload.get("signalled") else payload["phase"],
        )

    def skipped(self, message: Message, answer: Answer) -> Answer:
        # The saga has the step's success and the inbox has not, so something is left to undo.
        if (
            message.payload["phase"] == "compensation"
            and message.payload["step"] in message.payload["results"]
        ):
            return Answer("failed", error=_NOT_IN_INBOX)
        return answer


def _step(message: Message, work: Work) -> Step:
    payload = message.payload
    return Step(
        message_id=message.message_id,
        attempt=message.attempt,
        saga_id=payload["saga_id"],
        business_id=payload["business_id"],
        name=payload["step"],
        input=payload["input"],
        results=payload["results"],
        failure=payload.get("failure"),
        _work=work,
        saga=payload["saga"],
        phase=payload["phase"],
        idempotency_key=payload["idempotency_key"],
        undoes=payload.get("undoes"),
        arguments=payload.get("with", {}),
        item=payload.get("item"),
        index=int(payload["index"]) if "index" in payload else None,
        context=payload.get("context") or {},
    )


def _written(result: object) -> JsonText:
    return NOTHING if result is None else JsonText(to_json("result", result))


def _reply(message: Message, answer: Answer, fenced: bool) -> JsonText:
    """One of `reply_all`'s objects, from parts that are JSON already or need no escaping."""
    result = "" if answer.result is NOTHING else f',"result":{answer.result}'
    error = "" if answer.error is None else f',"error":{to_json("error", answer.error)}'
    rest = result + error + (',"fenced":true' if fenced else "")
    return JsonText(f'{{"message_id":"{message.message_id}","outcome":"{answer.outcome}"{rest}}}')
