"""A report on its way from the adapter to the database."""

from dataclasses import dataclass, field, fields
from typing import NamedTuple

from earmark import InvalidInput
from earmark.client.values import to_text
from earmark.worker.faults import Backoff
from earmark.worker.venue.reports import Report, Unreadable

# Few venues have these. Left out, they cost a batch nothing to read.
RARE_FIELDS = {"value": None, "fee_quantity": "0"}


class Address(NamedTuple):
    """The order that a report is about."""

    account_id: str
    order_id: str


@dataclass(eq=False)
class Pending:
    """A report that is not stored yet, and what is known of why."""

    report: Report
    taken_at: float
    arguments: dict[str, str | None] = field(default_factory=dict)  # Its function's, without the address.
    address: Address | None = None
    is_placed: bool = False  # Is the address a known order's? Any other is looked for again.
    introduces: str | None = None  # A venue order id that the books do not have yet.
    is_stored: bool = False
    waits_because: str | None = None
    retry_at: float | None = None  # Set once it has failed.
    backoff: Backoff = field(default_factory=lambda: Backoff(0.5, 10))
    deferred_id: str | None = None  # Set once earmark.deferred_reports has it.
    deferred_because: str | None = None

    @property
    def account_id(self) -> str | None:
        return None if self.address is None else self.address.account_id

    @property
    def goes_alone(self) -> bool:
        """Whether it must stay out of a batch, where a None would be read as the argument's default."""
        return (
            self.retry_at is not None
            or isinstance(self.report, Unreadable)
            or any(
                each.default is not None and getattr(self.report, each.name) is None
                for each in fields(self.report)
            )
        )

    def call(self) -> dict[str, str | None]:
        """All the arguments of its function."""
        assert self.address is not None
        return {**self.address._asdict(), **self.arguments}


def as_arguments(report: object) -> dict[str, str | None]:
    """The report's fields as text. Raises ``InvalidInput`` if they cannot be sent to the database."""
    if not isinstance(report, Report) or not hasattr(report, "function"):
        raise InvalidInput(f"an adapter must give reports such as Fill, got a {type(report).__name__}")
    to_text("ref", report.ref)
    values = {each.name: getattr(report, each.name) for each in fields(report) if each.name != "ref"}
    texts = {name: None if value is None else to_text(name, value) for name, value in values.items()}
    return {name: text for name, text in texts.items() if (name, text) not in RARE_FIELDS.items()}
