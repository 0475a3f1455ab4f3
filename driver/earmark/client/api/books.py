"""Corporate actions, the books at a past time, brokers' statements, and stored rankings."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from earmark.client.api.accounts import Portfolio, Position
from earmark.client.methods import function, many, one, scalar, view
from earmark.client.values import Json, Number

__all__ = ["Activity", "Break", "CorporateAction", "EquityPoint", "Ranking"]


@dataclass(frozen=True, slots=True)
class CorporateAction:
    """A row of `earmark.corporate_actions`."""

    action_id: str
    kind: str
    symbol: str
    effective_at: datetime
    new_shares: Decimal | None
    old_shares: Decimal | None
    amount: Decimal | None
    pay_at: datetime | None
    venue: str | None
    new_symbol: str | None
    recorded_at: datetime
    recorded_by: str
    voided_at: datetime | None
    voided_by: str | None
    note: str | None


@dataclass(frozen=True, slots=True)
class Activity:
    """A row of `earmark.activity`: one movement of cash or shares."""

    account_id: str
    kind: str
    symbol: str | None
    quantity: Decimal
    cash: Decimal
    fee: Decimal
    effective_at: datetime
    posted_at: datetime
    order_id: str | None
    reference: str | None
    acted_by: str | None
    reason: str | None


@dataclass(frozen=True, slots=True)
class EquityPoint:
    """An account's worth at the end of a day in UTC, and the cash that had been put in by then."""

    day: date
    equity: Decimal
    net_deposits: Decimal


@dataclass(frozen=True, slots=True)
class Break:
    """A row of `earmark.breaks`. With no `symbol` it is about the cash."""

    venue: str
    account_id: str | None
    statement_id: str
    as_of: datetime
    symbol: str | None
    stated: Decimal
    booked: Decimal
    difference: Decimal


@dataclass(frozen=True, slots=True)
class Ranking:
    """A row of `earmark.rankings`."""

    venue: str
    rank: int
    account_id: str
    equity: Decimal
    ranked_at: datetime


class BookMethods:
    """Corporate actions, the books at a past time, brokers' statements, and stored rankings."""

    @function(one(CorporateAction))
    def record_split(
        self, action_id: str, symbol: str, effective_at: datetime, new_shares: Number, old_shares: Number
    ) -> None:
        """Record that every `old_shares` of a symbol become `new_shares`."""

    @function(one(CorporateAction))
    def record_dividend(
        self,
        action_id: str,
        symbol: str,
        ex_at: datetime,
        amount: Number,
        pay_at: datetime | None = None,
        venue: str | None = None,
    ) -> None:
        """Record that each share held just before `ex_at` earns `amount`."""

    @function(one(CorporateAction))
    def record_rename(self, action_id: str, symbol: str, new_symbol: str, effective_at: datetime) -> None:
        """Record that a symbol's holdings move to `new_symbol`."""

    @function(one(CorporateAction))
    def record_delisting(
        self, action_id: str, symbol: str, effective_at: datetime, amount: Number = 0
    ) -> None:
        """Record that a symbol's holdings are sold at `amount` a share."""

    @function(one(CorporateAction))
    def void_action(self, action_id: str, note: str) -> None:
        """Take back a corporate action, for good."""

    @function(many(Position))
    def positions_at(self, account_id: str, at: datetime) -> None:
        """Read an account's holdings at a past time, valued at the last close up to it."""

    @function(one(Portfolio))
    def portfolio_at(self, account_id: str, at: datetime) -> None:
        """Read what an account was worth at a past time."""

    @function(many(EquityPoint))
    def equity_curve(self, account_id: str, from_day: date, to_day: date) -> None:
        """Read an account's equity at the end of each day in UTC."""

    @function(scalar(str))
    def report_balances(
        self,
        venue: str,
        statement_id: str,
        as_of: datetime,
        cash: Number,
        positions: Json,
        account_id: str | None = None,
    ) -> None:
        """Compare a broker's figures with the books: `agrees`, `differs` or `duplicate`."""

    @function(scalar(datetime))
    def refresh_rankings(self, venue: str, every: timedelta | None = None) -> None:
        """Store a venue's leaderboard, and with `every` have the sweep renew it."""

    @view("corporate_actions", many(CorporateAction), order_by="effective_at, action_id")
    def corporate_actions(self, symbol: str | None = None) -> None:
        """Read the corporate actions, voided ones included."""

    @view("activity", many(Activity), order_by="effective_at, posted_at, order_id, reference, symbol")
    def activity(self, account_id: str, symbol: str | None = None) -> None:
        """Read an account's movements of cash and shares, by effective time."""

    @view("breaks", many(Break), order_by="venue, account_id, symbol nulls first")
    def breaks(self, venue: str | None = None, account_id: str | None = None) -> None:
        """Read where the brokers' newest statements differ from the books."""

    @view("rankings", many(Ranking), order_by="venue, rank, account_id")
    def rankings(
        self, venue: str | None = None, account_id: str | None = None, *, limit: int | None = None
    ) -> None:
        """Read the stored leaderboard, or one account's place in it."""
