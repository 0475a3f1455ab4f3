"""The two clients. Their methods are declared once, by subject, in `earmark.api`."""

from earmark.api.accounts import AccountMethods
from earmark.api.health import HealthMethods
from earmark.api.operations import OperationMethods
from earmark.api.orders import OrderMethods
from earmark.api.outbox import OutboxMethods
from earmark.api.paper import PaperMethods
from earmark.api.reports import ReportMethods
from earmark.api.sagas import SagaMethods
from earmark.sessions import AsyncSession, Session


class Methods(
    AccountMethods,
    OrderMethods,
    ReportMethods,
    OutboxMethods,
    OperationMethods,
    PaperMethods,
    SagaMethods,
    HealthMethods,
):
    """A method for each public SQL function, and readers of the main views."""


class Earmark(Methods, Session):
    """Earmark over a psycopg connection or pool.

    On a connection, a call is part of the caller's transaction, and Earmark never commits.
    On a pool, each call borrows a connection and is a transaction of its own.
    """


class AsyncEarmark(Methods, AsyncSession):
    """`Earmark` for asyncio: the same methods, awaited, over an async connection or pool."""
