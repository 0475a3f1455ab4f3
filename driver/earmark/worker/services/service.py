"""What participants and subscribers share: a function for each kind of message, and where its work lands."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Generic, TypeVar

import psycopg

from earmark import Message
from earmark.client.values import JsonText
from earmark.errors import translated
from earmark.worker import BatchHandler, Connection, Handler, Shift, TryAgain
from earmark.worker.faults import is_passing
from earmark.worker.services.external import External
from earmark.worker.services.watchdog import Overruns, Watchdog
from earmark.worker.services.work import Answer, Work

Argument = TypeVar("Argument")
Result = TypeVar("Result")
Function = Callable[[Argument], Awaitable[Result] | Result]

_ASYNC_CONCURRENCY = 32
_MOST_CONCURRENCY = 1000  # Each has a thread.


class Service(ABC, Generic[Argument, Result]):
    """By default the work is in Earmark's database, and commits with its answer: exactly once.

    With `database`, a connection string, it is done there behind the inbox: exactly once too.
    With `external`, it is a call to something that has no transactions: at least once. Only then can
    `concurrency` functions run at once: by default 32 if all are `async def`, and else one.
    A running function's lease is renewed for `longest_lease`, by default 24 of the worker's leases.
    """

    serves_sagas = False

    def __init__(
        self,
        *,
        database: str | None = None,
        external: bool = False,
        concurrency: int | None = None,
        longest_lease: timedelta | None = None,
    ) -> None:
        if external and database is not None:
            raise ValueError("a service has a database of its own or is external, not both")
        if concurrency is not None and not external:
            raise ValueError("concurrency needs external=True: for work in a database, run more workers")
        if concurrency is not None and concurrency not in range(1, _MOST_CONCURRENCY + 1):
            raise ValueError(f"concurrency must be from 1 to {_MOST_CONCURRENCY}, got {concurrency!r}")
        if longest_lease is not None:
            require_duration("longest_lease", longest_lease)
        self._concurrency = concurrency
        self._longest_lease = longest_lease
        self.database = database
        self.external = external
        self._functions: dict[str, Function[Argument, Result]] = {}
        self._overruns = Overruns()

    def on(self, kind: str) -> Callable[[Function[Argument, Result]], Function[Argument, Result]]:
        """Have the decorated function serve messages of this kind."""

        def register(function: Function[Argument, Result]) -> Function[Argument, Result]:
            if kind in self._functions:
                raise ValueError(f"there is a function for {kind!r} already")
            self._functions[kind] = function
            return function

        return register

    @property
    def kinds(self) -> list[str]:
        """The kinds that have a function."""
        return list(self._functions)

    @property
    def concurrency(self) -> int:
        """How many of an external service's functions a worker runs at once."""
        # A plain function may count on the worker's thread, or on being alone.
        all_async = all(map(inspect.iscoroutinefunction, self._functions.values()))
        return self._concurrency or (_ASYNC_CONCURRENCY if all_async else 1)

    def handler(self) -> Handler:
        """Make a handler, for one `Worker`."""
        watchdog = Watchdog(self._overruns, self.handler, self._longest_lease)
        if self.database is not None:
            return _BehindInbox(self, watchdog, self.database)
        return External(self, watchdog) if self.external else _InTransaction(self, watchdog)

    __call__ = handler  # `earmark worker` calls a target that is not yet a handler.

    def function_for(self, kind: str) -> Function[Argument, Result]:
        """Ask before answering in any way: a worker on another's channel must answer nothing."""
        if kind not in self._functions:
            raise TryAgain(f"this worker has no function for {kind!r}")
        return self._functions[kind]

    @abstractmethod
    def run(self, message: Message, work: Work) -> Answer:
        """Call the message's function. What it wrote stays only if it succeeds."""

    @abstractmethod
    def send(self, answers: Sequence[tuple[Message, Answer]], shift: Shift) -> None:
        """Give Earmark the answers, inside the open transaction."""

    @abstractmethod
    def inbox_key(self, message: Message) -> tuple[str, str, str]:
        """Return the saga_id, step and phase under which the inbox files the message."""

    def rehearse(self, message: Message, answer: Answer, shift: Shift) -> None:
        """Raise if Earmark would refuse the answer. Once in the inbox, it is replayed for ever."""

    def skipped(self, message: Message, answer: Answer) -> Answer:
        """Return the answer to a message that the inbox says to skip."""
        return answer


def require_duration(name: str, value: object) -> None:
    """Raise where the mistake is made, and not at the first delivery."""
    if not (isinstance(value, timedelta) and value > timedelta(0)):
        raise ValueError(f"{name} must be a timedelta above 0, got {value!r}")


class _ServiceHandler(Handler, Generic[Argument, Result]):
    def __init__(self, service: Service[Argument, Result], watchdog: Watchdog) -> None:
        self._service = service
        self._watchdog = watchdog

    def for_node(self) -> Handler:
        return self._service.handler()

    def close(self) -> None:
        self._watchdog.close()


class _InTransaction(_ServiceHandler[Argument, Result], BatchHandler):
    claim_in_transaction = True
    batch_size = 50  # Each may make a savepoint, and the 65th slows every other session.

    def __init__(self, service: Service[Argument, Result], watchdog: Watchdog) -> None:
        super().__init__(service, watchdog)
        self.needs_leases = not service.serves_sagas

    def handle_batch(self, messages: Sequence[Message], shift: Shift) -> None:
        if any(map(self._watchdog.is_slow, messages)):
            raise TryAgain("one of them needs longer than the lease")
        answers = []
        for message in messages:
            try:
                answers.append(
                    (message, self._run(message, shift, first=message is messages[0], locked=True))
                )
            except Exception as error:
                # A deadlock would only come again while the batch holds its earlier locks.
                if is_passing(error) or shift.connection.closed:
                    raise
                shift.fail(message, error)
                shift.counters["handled"] -= 1  # The worker counts the whole batch as handled.
        self._service.send(answers, shift)

    def handle(self, message: Message, shift: Shift) -> None:
        if not self._watchdog.is_slow(message):
            super().handle(message, shift)
        elif shift.renew(message):
            # Its saga is locked only afterwards, so that meanwhile it can be cancelled, or get its incident.
            with shift.connection.transaction():
                answer = self._run(message, shift, first=True, locked=False)
                if not shift.earmark.extend_lease(message.message_id, shift.lease):
                    raise psycopg.Rollback  # It was answered or withdrawn meanwhile.
                self._service.send([(message, answer)], shift)

    def _run(self, message: Message, shift: Shift, *, first: bool, locked: bool) -> Answer:
        with self._watchdog.watching(message, shift, shift.connection, first=first, locked=locked):
            return self._service.run(message, Work(shift.connection))


class _BehindInbox(_ServiceHandler[Argument, Result]):
    def __init__(self, service: Service[Argument, Result], watchdog: Watchdog, database: str) -> None:
        super().__init__(service, watchdog)
        self._database = database
        self._connection: Connection | None = None

    def handle(self, message: Message, shift: Shift) -> None:
        self._service.function_for(message.kind)
        if self._connection is None or self._connection.closed:
            self._connection = psycopg.connect(self._database, autocommit=True, prepare_threshold=None)
        connection = self._connection
        with translated(), connection.transaction(), self._watchdog.watching(message, shift, connection):
            answer = self._answer_once(message, connection, shift)
        shift.reach("after_send", message)
        with shift.connection.transaction():
            self._service.send([(message, answer)], shift)

    def _answer_once(self, message: Message, connection: Connection, shift: Shift) -> Answer:
        try:
            [(action, outcome, result)] = connection.execute(
                "select action, outcome, result::text from earmark_inbox.enter(%s, %s, %s, %s)",
                (message.message_id, *self._service.inbox_key(message)),
            )
        except psycopg.errors.InvalidSchemaName as error:
            raise TryAgain(
                f"database {connection.info.dbname} has no inbox: `earmark sql --inbox` prints it"
            ) from error
        if action != "run":
            [(why,)] = connection.execute("select earmark_inbox.error_of(%s)", (message.message_id,))
            stored = Answer(outcome, JsonText(result), why)
            return self._service.skipped(message, stored) if action == "skip" else stored
        answer = self._service.run(message, Work(connection))
        self._service.rehearse(message, answer, shift)
        connection.execute(
            "select earmark_inbox.finish(%s, %s, %s::jsonb, %s)",
            (message.message_id, answer.outcome, str(answer.result), answer.error),
        )
        return answer

    def close(self) -> None:
        super().close()
        if self._connection is not None:
            self._connection.close()
