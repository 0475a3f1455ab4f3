"""What an adapter implements."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from earmark.worker.venue.commands import Command
from earmark.worker.venue.reports import Report


@runtime_checkable
class Venue(Protocol):
    """A broker or an exchange. All calls come from one thread. Repeating a report does no harm.

    Three more methods are called if they exist: ``start(books)`` before anything else, ``room()`` for
    how many commands it can take now, and ``close()`` at the end. An adapter whose venue takes stops or
    amounts itself says so with an attribute, ``supports = {"stop", "amount"}``, and is given no others.
    """

    def send(self, command: Command) -> Iterable[Report]:
        """Send the command under its ``ref``, and return what the reply proves, which may be nothing.

        Raise if the outcome is unknown. A "duplicate id" is ``Accepted``, never ``Rejected``.
        """

    def look_up(self, command: Command) -> Iterable[Report] | None:
        """Before each later attempt: what became of the command, or None to have it sent again.

        No report at all means that the venue has the command and has not answered yet.
        """

    def poll(self) -> Iterable[Report]:
        """What has happened since the last call, without waiting for more.

        After a start it must go back far enough to cover what a killed worker had not yet stored.
        """
