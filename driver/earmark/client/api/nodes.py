"""The nodes behind a router."""

from dataclasses import dataclass

from earmark.client.methods import function, many, scalar

__all__ = ["Node"]


@dataclass(frozen=True, slots=True)
class Node:
    """One of a router's nodes. `dsn` says where it is, and has no login."""

    node: int
    dsn: str


class NodeMethods:
    """The nodes behind a router."""

    @function(many(Node))
    def nodes(self) -> None:
        """List a router's nodes. Any other database has none."""

    @function(scalar(int))
    def node_of(self, key: str) -> None:
        """Find the node of an account id or a saga's business id. 0 on a single installation."""
