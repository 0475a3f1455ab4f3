"""Accounts, transfers and prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from earmark.client.methods import function, many, one, scalars, view
from earmark.client.values import Number

__all__ = ["Account", "LedgerLine", "Portfolio", "Position", "Price", "Standing"]


@dataclass(frozen=True, slots=True)
class Account:
    """A row of `earmark.accounts`."""

    account_id: str
    venue: str
    available: Decimal
    reserved: Decimal
    spent: Decimal
    funded: Decimal
    shortfall: Decimal
    income: Decimal = Decimal(0)
    currency: str | None = None


@dataclass(frozen=True, slots=True)
class Position:
    """A row of `earmark.positions`."""

    account_id: str
    symbol: str
    quantity: Decimal
    reserved_quantity: Decimal
    average_cost: Decimal | None
    realized_pnl: Decimal
    price: Decimal | None
    market_value: Decimal
    unrealized_pnl: Decimal
    income: Decimal = Decimal(0)


@dataclass(frozen=True, slots=True)
class Price:
    """A row of `earmark.prices`."""

    symbol: str
    price: Decimal
    kind: str
    as_of: datetime
    previous_close: Decimal | None
    valid_until: datetime
    fresh: bool


@dataclass(frozen=True, slots=True)
class Portfolio:
    """A row of `earmark.portfolios`."""

    account_id: str
    cash: Decimal
    market_value: Decimal
    equity: Decimal
    venue: str
    receivable: Decimal = Decimal(0)


@dataclass(frozen=True, slots=True)
class Standing:
    """A row of `earmark.leaderboard`."""

    venue: str
    rank: int
    account_id: str
    equity: Decimal


@dataclass(frozen=True, slots=True)
class LedgerLine:
    """A row of `earmark.ledger`. The amounts of one entry's lines add up to 0.

    A corporate action's entry has no `entry_id` until it is posted.
    """

    account_id: str
    entry_id: int | None
    book: str
    amount: Decimal
    kind: str
    order_id: str | None
    transfer_id: str | None
    posted_at: datetime
    reason: str | None


class AccountMethods:
    """Accounts, transfers and prices."""

    @function(one(Account))
    def open_account(
        self, account_id: str, cash: Number = 0, venue: str = "paper", currency: str | None = None
    ) -> None:
        """Open a cash account that trades at one venue."""

    @function(one(Account))
    def deposit(
        self,
        account_id: str,
        transfer_id: str,
        amount: Number,
        reason: str | None = None,
        effective_at: datetime | None = None,
    ) -> None:
        """Add cash, once for each `transfer_id`."""

    @function(one(Account))
    def withdraw(
        self,
        account_id: str,
        transfer_id: str,
        amount: Number,
        reason: str | None = None,
        effective_at: datetime | None = None,
    ) -> None:
        """Take out available cash, or raise `InsufficientFunds`."""

    @function(one(Account))
    def charge_fee(
        self,
        account_id: str,
        transfer_id: str,
        amount: Number,
        reason: str | None = None,
        effective_at: datetime | None = None,
    ) -> None:
        """Book a fee that belongs to no fill."""

    @function(one(Position))
    def deposit_shares(
        self,
        account_id: str,
        transfer_id: str,
        symbol: str,
        quantity: Number,
        price: Number,
        acquired_at: datetime | None = None,
        effective_at: datetime | None = None,
    ) -> None:
        """Add shares that were bought elsewhere at `price`."""

    @function(one(Position))
    def withdraw_shares(
        self,
        account_id: str,
        transfer_id: str,
        symbol: str,
        quantity: Number,
        proceeds: Number | None = None,
        effective_at: datetime | None = None,
    ) -> None:
        """Take free shares out at cost, or book their disposal for `proceeds` in all."""

    @function(one(Account))
    def record_income(
        self,
        account_id: str,
        transfer_id: str,
        amount: Number,
        symbol: str | None = None,
        reason: str | None = None,
        effective_at: datetime | None = None,
    ) -> None:
        """Book cash that the account has earned, such as interest. It never counts as funded."""

    @function(one(Price))
    def set_price(
        self,
        symbol: str,
        price: Number,
        as_of: datetime | None = None,
        kind: str = "live",
        previous_close: Number | None = None,
        valid_until: datetime | None = None,
    ) -> None:
        """Record a `live` or `end_of_day` price. An older one never replaces a newer."""

    @function(scalars(str))
    def lock_accounts(self, account_ids: Sequence[str], wait: bool = True) -> None:
        """Lock accounts in the order that cannot deadlock, and return the ids of those locked."""

    @view("accounts", one(Account))
    def account(self, account_id: str) -> None:
        """Read one account, or raise `NotFound`."""

    @view("accounts", many(Account), order_by="account_id")
    def accounts(self, *, venue: str | None = None, limit: int | None = None) -> None:
        """Read accounts."""

    @view("positions", many(Position), order_by="account_id, symbol")
    def positions(self, account_id: str | None = None, symbol: str | None = None) -> None:
        """Read holdings, with their cost and value."""

    @view("portfolios", one(Portfolio))
    def portfolio(self, account_id: str) -> None:
        """Read an account's cash, market value and equity, or raise `NotFound`."""

    @view("leaderboard", many(Standing), order_by="venue, rank, account_id")
    def leaderboard(self, venue: str | None = None, *, limit: int | None = None) -> None:
        """Read accounts by equity, ranked within each venue."""

    @view("prices", many(Price), order_by="symbol")
    def prices(self, symbol: str | None = None) -> None:
        """Read the price of each symbol."""

    @view("ledger", many(LedgerLine), order_by="entry_id, book")
    def ledger(self, account_id: str, order_id: str | None = None) -> None:
        """Read an account's movements of cash, oldest first."""
