"""How the commands that manage a cluster reach its router and its nodes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from earmark.errors import InvalidInput, PermissionDenied, WrongState

Connection = psycopg.Connection[Any]

# Of a node's connection string only these are stored, where any of Earmark's roles can read them.
_ADDRESS = (
    "host",
    "hostaddr",
    "port",
    "dbname",
    "sslmode",
    "sslrootcert",
    "channel_binding",
    "target_session_attrs",
)


@dataclass(frozen=True)
class Login:
    """Who Earmark's owner is on the nodes."""

    user: str
    password: str | None = field(repr=False)


@dataclass(frozen=True)
class Place:
    """What a database says of itself. All is None on a single installation."""

    cluster_id: UUID | None
    node: int | None
    node_count: int | None


def value(conn: Connection, query: str, *parameters: object) -> Any:
    """Return the one value that a query gives."""
    [(found,)] = conn.execute(query, parameters or None)
    return found


def is_router(conn: Connection) -> bool:
    """Tell whether this database is a router."""
    return bool(value(conn, "select to_regnamespace('earmark_router') is not null"))


def place_of(node: Connection) -> Place:
    """Ask a database that has Earmark for its place."""
    [row] = node.execute("select cluster_id, node, node_count from earmark_private.config")
    return Place(*row)


def address_of(node: Connection) -> str:
    """Return how a node was reached, with no login."""
    given = {"port": str(node.info.port), "dbname": node.info.dbname} | node.info.get_parameters()
    given.setdefault("host", node.info.host)
    if "hostaddr" in given and given["hostaddr"] != given["host"]:
        # psycopg adds the address that it looked up, and a name must be free to move.
        del given["hostaddr"]
    return make_conninfo(**{name: given[name] for name in _ADDRESS if name in given})


def _connect(stack: ExitStack, dsn: str, what: str, login: Login | None = None) -> Connection:
    try:
        options: dict[str, Any] = conninfo_to_dict(dsn)
    except psycopg.ProgrammingError:
        # libpq's message quotes the string, which may hold a password.
        raise InvalidInput(f"the connection string of {what} cannot be read") from None
    options["client_encoding"] = "UTF8"
    if login:
        options |= {"user": login.user, "password": login.password}
    conn = stack.enter_context(psycopg.connect(autocommit=True, **options))
    conn.execute(
        "set search_path = pg_catalog; set timezone = 'UTC'; set intervalstyle = 'postgres'; set jit = off;"
        " set statement_timeout = 0; set lock_timeout = '30s'; set idle_in_transaction_session_timeout = 0;"
        " set default_transaction_isolation = 'read committed'; set synchronous_commit = on"
    )
    return conn


def _keep_others_out(conn: Connection, what: str) -> None:
    try:
        with conn.transaction():
            # The session of a command that was killed takes a moment to end.
            conn.execute(
                "set local lock_timeout = '3s'; select pg_advisory_lock(hashtext('earmark cluster'))"
            )
    except psycopg.errors.LockNotAvailable:
        raise WrongState(
            f"{what} is given twice, or another command is changing the cluster",
            "The router and each node need a database of their own.",
        ) from None


def to_router(stack: ExitStack, dsn: str) -> Connection:
    """Connect to a router, or to what will be one. Others are kept out until the stack is closed."""
    router = _connect(stack, dsn, "the router")
    if router.info.parameter_status("is_superuser") != "on":
        raise PermissionDenied(
            f"a router is managed by a superuser, and {router.info.user} is none",
            "Only a superuser may write PL/Proxy functions. The nodes need none.",
        )
    _keep_others_out(router, "the router")
    # Passwords are sent as parameters, and become part of statements that a function runs.
    router.execute(
        "set log_parameter_max_length = 0; set log_parameter_max_length_on_error = 0;"
        " set pg_stat_statements.track = 'none'; set client_min_messages = warning"
    )
    return router


def to_nodes(
    stack: ExitStack, dsns: Sequence[str], login: Login | None = None, first: int = 0, alone: bool = True
) -> list[Connection]:
    """Connect to nodes, or to what will be nodes, as Earmark's owner. `first` is the number of the first.

    With `alone`, no other command changes them until the stack is closed.
    """
    nodes = [_connect(stack, dsn, f"node {number}", login) for number, dsn in enumerate(dsns, first)]
    for number, node in enumerate(nodes, first):
        if alone:
            _keep_others_out(node, f"node {number}")
        if is_router(node):
            raise WrongState(f"node {number} is a router", "A node needs a database of its own.")
        if not value(node, "show datestyle").startswith("ISO"):
            raise WrongState(
                f"node {number} does not have DateStyle ISO", "The router would misread its times."
            )
    return nodes


def check_encodings(router: Connection, nodes: Sequence[Connection], first: int = 0) -> None:
    """Raise unless all would hash a key alike. `first` is the number of the first node."""
    wanted = router.info.parameter_status("server_encoding")
    for number, node in enumerate(nodes, first):
        if (found := node.info.parameter_status("server_encoding")) != wanted:
            raise WrongState(
                f"node {number} has the encoding {found}, and the router has {wanted}",
                "A key's node follows from its bytes, so create all of the databases with one encoding.",
            )


def login_of(nodes: Sequence[Connection]) -> Login:
    """Return the login by which all these nodes were reached."""
    login, *others = {Login(node.info.user, node.info.password or None) for node in nodes}
    if others:
        raise InvalidInput(
            "the nodes must all have the same user and password", "PL/Proxy has one login for all nodes."
        )
    return login
