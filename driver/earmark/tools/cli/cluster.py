"""`earmark cluster`."""

import sys
from typing import Annotated

import typer

from earmark.schema import cluster
from earmark.schema.cluster.split import split as split_cluster
from earmark.tools.cli._shared import console, safe

command = typer.Typer(
    no_args_is_help=True, help="Spread accounts and sagas over many nodes, behind a router."
)

Router = Annotated[
    str,
    typer.Option(
        "--dsn", help="The router, as a superuser. By default, libpq's PG* variables.", show_default=False
    ),
]
Nodes = Annotated[
    list[str], typer.Option("--node", help="A node, as Earmark's owner. Give it once for each, in order.")
]


@command.command()
def create(nodes: Nodes, dsn: Router = "") -> None:
    """Install Earmark on each node, and make the router. Safe to repeat."""
    cluster.create(dsn, nodes)
    console.print(f"The router is ready. Nodes: {len(nodes)}.")


@command.command()
def split(nodes: Nodes, dsn: Router = "") -> None:
    """Double the nodes, with writes paused. Give only the new ones. If it is interrupted, run it again."""
    split_cluster(dsn, nodes, console.print)
    console.print(f"The cluster has {2 * len(nodes)} nodes. Schedule the sweep again, and start the workers.")


@command.command()
def login(
    role: Annotated[str, typer.Argument(help="A login of the router and of every node.")], dsn: Router = ""
) -> None:
    """Let a role use the nodes. It asks for the role's password there, or reads it from standard input."""
    if sys.stdin.isatty():
        password = typer.prompt(
            "Password on the nodes, if any", default="", show_default=False, hide_input=True
        )
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    cluster.set_password(dsn, role, password or None)
    console.print(safe(f"{role} can use the nodes through the router."))
