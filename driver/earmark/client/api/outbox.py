"""Channels, and the messages that wait in them for an answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from earmark.client.methods import function, many, nothing, one, scalar, view

__all__ = ["Channel", "Message"]


@dataclass(frozen=True, slots=True)
class Message:
    """A claimed message. With `attempt` above 1, an earlier claimant may have acted on it."""

    message_id: UUID
    key: str
    kind: str
    payload: Any
    attempt: int


@dataclass(frozen=True, slots=True)
class Channel:
    """A row of `earmark.channels`."""

    channel: str
    kind: str
    topics: list[str] | None
    paused: bool
    supports: list[str] | None = None
    role: str | None = None


class OutboxMethods:
    """Channels, and the messages that wait in them for an answer."""

    @function(one(Channel))
    def create_channel(self, channel: str, kind: str, topics: Sequence[str] | None = None) -> None:
        """Create a `venue`, `participant`, `subscriber` or `orders` channel."""

    @function(one(Channel))
    def set_channel(
        self, channel: str, supports: Sequence[str] | None = None, role: str | None = None
    ) -> None:
        """Say what a venue does itself, or whose a channel is. None leaves either; `[]` and `""` clear it."""

    @function(one(Channel))
    def pause_channel(self, channel: str) -> None:
        """Hand out none of a channel's messages until it is resumed."""

    @function(one(Channel))
    def resume_channel(self, channel: str) -> None:
        """Hand out a paused channel's messages again."""

    @function(nothing)
    def drop_channel(self, channel: str) -> None:
        """Remove a channel."""

    @function(many(Message), in_transaction=True)
    def claim_in_transaction(self, channel: str, max_count: int = 100, key: str | None = None) -> None:
        """Claim a participant's messages with no lease. Answer or fail each before you commit."""

    @function(many(Message))
    def claim_messages(
        self,
        channel: str,
        max_count: int = 100,
        lease: timedelta | str = timedelta(seconds=10),
        key: str | None = None,
    ) -> None:
        """Take due messages. Each comes again when its lease ends, until it is answered."""

    @function(scalar(bool))
    def extend_lease(self, message_id: UUID | str, lease: timedelta | str) -> None:
        """Say that the answer will take a while. False if the message is already answered."""

    @function(scalar(bool))
    def fail_message(self, message_id: UUID | str, error: str) -> None:
        """Have a message delivered again after the backoff. False if it is already answered."""

    @function(scalar(bool))
    def ack_message(self, message_id: UUID | str) -> None:
        """Answer an event. False if it is already answered."""

    @function(scalar(str))
    def start_listening(self, channel: str, backend_pid: int) -> None:
        """Ask for a notification of the next message. Returns `listening`, `busy` or `unavailable`."""

    @function(scalar(bool))
    def stop_listening(self, channel: str) -> None:
        """End what `start_listening` began. False if this connection was not listening."""

    @view("channels", many(Channel), order_by="channel")
    def channels(self, channel: str | None = None, *, kind: str | None = None) -> None:
        """Read the channels."""
