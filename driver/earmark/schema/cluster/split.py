"""Doubling a cluster. The router stores how far a split has come, so a second run goes on from there.

- `copying`: writes are paused, and the new nodes are filled. The old ones have lost nothing, and a
  second run starts the copies anew.
- `pruning`: the copies are whole. The router answers nothing while the old nodes delete what has moved.
- `resuming`: the router has all the nodes, and their writes are let go.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

import psycopg

from earmark.errors import InvalidInput, WrongState, translated
from earmark.schema import installer, sources
from earmark.schema.cluster import MAX_NODES, connections, router
from earmark.schema.cluster.connections import Connection, Place, place_of, value
from earmark.schema.cluster.moving import Move, pause_writes, rules_of

_TOTALS = """
select jsonb_build_object(
    'accounts', count(*), 'funded', coalesce(sum(a.funded), 0), 'spent', coalesce(sum(a.spent), 0),
    'reserved', coalesce(sum(a.reserved), 0), 'income', coalesce(sum(a.income), 0),
    'shares', (select coalesce(sum(p.quantity), 0) from earmark_private.positions as p),
    'orders', (select count(*) from earmark_private.orders),
    'sagas', (select count(*) from earmark_private.sagas),
    'incidents', (select count(*) from earmark_private.incidents),
    'messages', (select count(*) from earmark_private.messages as m where not m.kind ^@ 'alert.')
)::text
from earmark_private.accounts as a
"""
_SUM_OF_TOTALS = """
select jsonb_object_agg(s.key, s.total)::text
from (
    select e.key, trim_scale(sum(e.value::numeric)) as total
    from unnest(%s::jsonb[]) as t, jsonb_each(t) as e
    group by e.key
) as s
"""
_EARLIER_CALLS = """
select exists (
    select from pg_stat_activity
    where datname = current_database() and backend_type = 'client backend'
        and state = 'active' and query_start < %s
)
"""


class _Split:
    def __init__(
        self, conn: Connection, state: router.State, moves: Sequence[Move], progress: Callable[[str], None]
    ) -> None:
        self.router, self.state, self.moves, self.progress = conn, state, moves, progress
        self.old = [move.old for move in moves]
        self.new = [move.new for move in moves]

    def check_books(self, nodes: Sequence[Connection], first: int = 0) -> str:
        """Raise if the books do not hold. Return the totals of all these nodes."""
        for number, node in enumerate(nodes, first):
            if broken := node.execute(
                "select invariant, account_id from earmark.check_invariants()"
            ).fetchone():
                raise WrongState(
                    f"the books of node {number} do not hold: {broken[0]}, in account {broken[1]}",
                    "earmark check on that node lists what is wrong.",
                )
        return str(value(self.router, _SUM_OF_TOTALS, [value(node, _TOTALS) for node in nodes]))

    def prepare_new_nodes(self) -> None:
        for move in self.moves:
            # One that has Earmark may be somebody's, and is not upgraded.
            if not _has_earmark(move.new):
                installer.migrate(move.new)
            if _release_of(move.old) != _release_of(move.new):
                raise WrongState(
                    f"node {move.old_number} and new node {move.new_number} have different releases",
                    "Run earmark migrate on the router first, and give an empty database.",
                )
            place = place_of(move.new)
            is_earlier_copy = place == Place(move.cluster_id, None, None)
            if not is_earlier_copy and (
                place.cluster_id or value(move.new, "select earmark_private.has_data()")
            ):
                raise WrongState(f"new node {move.new_number} is in use", "Give an empty database.")
            if place_of(move.old).node_count != move.old_count:
                raise WrongState(
                    f"node {move.old_number} has been split, and the router does not know it",
                    "earmark cluster create, with all of the nodes, makes a new router.",
                )
            rules_of(move.old)
        for move in self.moves:
            # Marked before it is paused, so that a later run knows it as its own.
            move.new.execute("update earmark_private.config set cluster_id = %s", [move.cluster_id])
            pause_writes(move.new, True)

    def copy(self) -> None:
        self.prepare_new_nodes()
        self.router.execute("update earmark_router.cluster set split_stage = 'copying'")
        try:
            self.progress("Pausing writes.")
            for node in self.old:
                pause_writes(node, True)
            for number, node in enumerate(self.old):
                node.execute("select earmark_private.check_events_can_split(%s, %s)", [number, len(self.old)])
            self.progress("Checking the books.")
            totals = self.check_books(self.old)
            for move in self.moves:
                self.progress(
                    f"Copied {move.copy():,} rows from node {move.old_number} to node {move.new_number}."
                )
            self.check_books(self.new, first=len(self.old))
        except BaseException:
            # Nothing has been deleted, so the cluster can go on as it was.
            with suppress(psycopg.Error):
                _resume(self.router, self.old, self.progress)
            raise
        with self.router.transaction():
            self.router.execute(sources.read("router/close.sql"))
            self.router.execute(
                "update earmark_router.cluster set split_stage = 'pruning', totals = %s::jsonb, copies = %s",
                [totals, self.copies()],
            )

    def copies(self) -> list[str]:
        """Return what tells each new node's copy from any other, such as one that a split gave up."""
        return [str(value(node, "select copy_id from earmark_private.config")) for node in self.new]

    def prune(self) -> None:
        [(totals, copies, closed_at)] = self.router.execute(
            "select totals::text, copies, clock_timestamp() from earmark_router.cluster"
        )
        if not all(_has_earmark(node) for node in self.new) or copies != self.copies():
            raise WrongState(
                "these are not the nodes that the unfinished split has filled",
                "Give the same nodes as before, in the same order.",
            )
        if self.state.split_stage == "pruning":
            # An earlier run made the copies, and nothing has kept others from the nodes since.
            for move in self.moves:
                move.check_copy_is_current()
        self.progress("Waiting for the router's calls to end.")
        while value(self.router, _EARLIER_CALLS, closed_at):
            time.sleep(0.05)
        nodes = self.old + self.new
        last_incident_id = max(value(node, "select earmark_private.last_incident_id()") for node in nodes)
        for move in self.moves:
            move.prune(last_incident_id)
            self.progress(f"Node {move.old_number} has given up what node {move.new_number} now has.")
        self.progress("Checking the books.")
        if (now := self.check_books(nodes)) != totals:
            raise WrongState(
                f"the totals were {totals} before the split, and are {now}",
                "Writes stay paused. Restore the old nodes from their backups.",
            )
        with self.router.transaction():
            addresses = self.state.addresses + [connections.address_of(node) for node in self.new]
            router.build(self.router, self.old[0], addresses)
            self.router.execute("update earmark_router.cluster set split_stage = 'resuming'")


def _has_earmark(node: Connection) -> bool:
    return bool(value(node, "select to_regclass('earmark_private.config') is not null"))


def _release_of(node: Connection) -> str | None:
    """Return the checksum of a node's SQL. Release 0.1.0 stored none."""
    if value(node, "select to_regclass('earmark_private.installation') is null"):
        return None
    return str(value(node, "select checksum from earmark_private.installation"))


def _resume(conn: Connection, nodes: Sequence[Connection], progress: Callable[[str], None]) -> None:
    progress("Resuming writes.")
    faults = []
    for number, node in enumerate(nodes):
        try:
            pause_writes(node, False)
        except psycopg.Error as fault:
            progress(f"Node {number} may stay paused until the split is run again.")
            faults.append(fault)
    if faults:
        raise faults[0]
    conn.execute("update earmark_router.cluster set split_stage = null, totals = null, copies = null")


def _are_last_half(state: router.State, dsns: Sequence[str]) -> bool:
    """Tell whether a split has made these the cluster's nodes already."""
    count = len(state.addresses)
    with ExitStack() as stack:
        return 2 * len(dsns) == count and all(
            _has_earmark(node) and place_of(node) == Place(state.cluster_id, number, count)
            for number, node in enumerate(
                connections.to_nodes(stack, dsns, first=len(dsns), alone=False), len(dsns)
            )
        )


def split(router_dsn: str, new_node_dsns: Sequence[str], progress: Callable[[str], None] = print) -> None:
    """Give half of each node's accounts and sagas to a new node. Safe to repeat, and to kill at any point."""
    with translated(), ExitStack() as stack:
        conn = connections.to_router(stack, router_dsn)
        state = router.state_of(conn)
        count = len(state.addresses)
        old = router.serving_nodes(stack, state)
        if _are_last_half(state, new_node_dsns):
            if state.split_stage != "resuming":
                router.refuse_during_split(state)
            # With no stage too: a router that replaces a lost one does not know that its nodes are paused.
            _resume(conn, old, progress)
            return
        if state.split_stage == "resuming":
            router.refuse_during_split(state)
        if len(new_node_dsns) != count or 2 * count > MAX_NODES:
            raise InvalidInput(
                f"the new nodes must be as many as the cluster has, {count}, got {len(new_node_dsns)}",
                f"It doubles the cluster, up to {MAX_NODES} nodes.",
            )
        new = connections.to_nodes(stack, new_node_dsns, first=count)
        connections.login_of(old + new)
        connections.check_encodings(conn, new, first=count)
        for node in old + new:
            node.execute("set earmark.splitting = on")
        moves = [
            Move(state.cluster_id, *pair, number, count)
            for number, pair in enumerate(zip(old, new, strict=True))
        ]
        run = _Split(conn, state, moves, progress)
        if state.split_stage != "pruning":
            run.copy()
        run.prune()
        _resume(conn, old + new, progress)
