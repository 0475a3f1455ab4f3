"""Moving the rows of half a node's owners to a new node. sql/functions/nodes says which rows those are."""

from dataclasses import dataclass
from uuid import UUID

from psycopg.rows import class_row

from earmark.errors import WrongState
from earmark.schema.cluster.connections import Connection, value

_SEQUENCES = """
select format('%I.%I', schemaname, sequencename), last_value
from pg_sequences
where schemaname in ('earmark_private', 'earmark_paper') and last_value is not null
    -- This one holds a transaction id, which means nothing on another server.
    and sequencename <> 'long_lock_horizon'
"""


@dataclass(frozen=True)
class Rule:
    """A row of earmark_private.split_rules."""

    target: str
    key: str | None
    is_shared: bool
    columns: str


def rules_of(node: Connection) -> list[Rule]:
    """Return a rule for each table, or raise."""
    query = "select target::text, key, is_shared, columns from earmark_private.split_rules()"
    rules = node.cursor(row_factory=class_row(Rule)).execute(query).fetchall()
    if lacking := [rule.target for rule in rules if rule.key is None]:
        raise WrongState(
            f"no rule says which node the rows of {', '.join(lacking)} belong to",
            "Earmark's own tables have one in split_rules.sql. Keep yours in another schema.",
        )
    return rules


def pause_writes(node: Connection, paused: bool) -> None:
    """Stop or resume all writes on a node, until this is called again."""
    for rule in rules_of(node):
        node.execute("select earmark_private.pause_writes(%s, %s)", [rule.target, paused])


@dataclass(frozen=True)
class Move:
    """A node, and the new one that takes half of its owners. Writes are paused on the old one."""

    cluster_id: UUID
    old: Connection
    new: Connection
    old_number: int
    old_count: int

    @property
    def new_number(self) -> int:
        """The new node's number."""
        return self.old_number + self.old_count

    def _moves(self, rule: Rule) -> str:
        """Return a condition that is null for a row with no owner."""
        return f"earmark_private.node_among({rule.key}, {2 * self.old_count}) = {self.new_number}"

    def _copied(self, rule: Rule) -> str:
        is_copied = f"coalesce({self._moves(rule)}, {rule.is_shared})"
        return f"select {rule.columns} from {rule.target} as t where {is_copied}"

    def _compare(self, rule: Rule, hint: str) -> int:
        """Raise unless the new node has just the rows that it should get. Return how many."""
        sent = _digest(self.old, self._copied(rule))
        if sent != _digest(self.new, f"select {rule.columns} from {rule.target}"):
            raise WrongState(
                f"the copy of {rule.target} on node {self.new_number} is not what node {self.old_number} has",
                hint,
            )
        return sent[0]

    def _is_pruned(self) -> bool:
        return bool(value(self.old, "select node_count from earmark_private.config") != self.old_count)

    def check_copy_is_current(self) -> None:
        """Raise if pruning would delete a row that the new node lacks, or has in an older state."""
        if not self._is_pruned():
            hint = (
                f"Node {self.old_number} has deleted nothing. If no node has, make a new router over the"
                " old nodes, and split with empty databases."
            )
            pause_writes(self.old, True)
            for rule in rules_of(self.old):
                if rule.target != "earmark_private.config":  # It has the node's place.
                    self._compare(rule, hint)

    def copy(self) -> int:
        """Make the new node hold the moving rows and the shared ones, or change nothing. Return how many."""
        rules, total = rules_of(self.old), 0
        with self.new.transaction():
            self.new.execute(f"truncate {', '.join(rule.target for rule in rules)}")
            for rule in rules:
                with (
                    self.old.cursor().copy(f"copy ({self._copied(rule)}) to stdout") as source,
                    self.new.cursor().copy(f"copy {rule.target} ({rule.columns}) from stdin") as sink,
                ):
                    for chunk in source:
                        sink.write(chunk)
                total += self._compare(rule, "Nothing has been deleted. Run the split again.")
                self.new.execute(f"analyze {rule.target}")
            for sequence, last in self.old.execute(_SEQUENCES).fetchall():
                self.new.execute("select setval(%s, %s)", [sequence, last])
            self.new.execute(
                "update earmark_private.config"
                " set node = null, node_count = null, copy_id = gen_random_uuid()"
            )
        return total

    def prune(self, last_incident_id: int) -> None:
        """Give both nodes their new places, and delete from the old one what has moved. Safe to repeat."""
        place = "select earmark_private.take_place(%s, %s, %s, %s)"
        self.new.execute(place, [self.cluster_id, self.new_number, 2 * self.old_count, last_incident_id])
        with self.old.transaction():
            if not self._is_pruned():
                for rule in reversed(rules_of(self.old)):
                    self.old.execute(f"delete from {rule.target} as t where {self._moves(rule)}")
            self.old.execute(place, [self.cluster_id, self.old_number, 2 * self.old_count, last_incident_id])
        for node in self.old, self.new:
            node.execute("select earmark_private.regroup_alerts()")


def _digest(node: Connection, query: str) -> tuple[int, int]:
    [(count, digest)] = node.execute(
        f"select count(*), sum(hashtextextended(r::text, 0)) from ({query}) as r"
    )
    return count, digest
