"""Let one connection serve many cases, and keep what it has compiled and planned.

A new connection compiles every function that it calls and plans every statement, which takes about a second.
"""

from psycopg._preparing import PrepareManager

SCHEMAS = "('earmark', 'earmark_private', 'earmark_paper')"


class _KeptPlans(PrepareManager):
    """The driver asks for no prepared statements, and psycopg forgets its own at each rollback."""

    prepared_max = 10_000

    def get(self, query, prepare=None):
        return super().get(query, prepare=query.query.lstrip().startswith(b"select"))

    def clear(self):
        return False


def keep_plans(conn):
    """Prepare each SELECT, once. The schema must not change afterwards."""
    assert not conn._prepared._names, "the connection has prepared statements already"
    conn._prepared = _KeptPlans()


def keep_audit_plans(conn):
    """On a few rows, planning `check_invariants` anew costs ten times its work."""
    conn.execute("alter function earmark.check_invariants set plan_cache_mode = force_generic_plan")


def names(conn, kind):
    query = f"select oid::regclass::text from pg_class where relnamespace::regnamespace::text in {SCHEMAS}"
    return [name for (name,) in conn.execute(f"{query} and relkind = %s", (kind,))]


class Snapshot:
    """Earmark's rows and sequences as they are now. It needs a superuser's connection, in autocommit."""

    def __init__(self, conn):
        self.conn, self.statements = conn, []
        conn.execute("set session_replication_role = replica")  # No trigger or foreign key objects.
        for number, table in enumerate(names(conn, "r")):
            # No TRUNCATE or VACUUM, after which every statement on the table would be planned again.
            self.statements.append(f"delete from {table}")
            if conn.execute(f"create temporary table kept_{number} as table {table}").rowcount:
                self.statements.append(f"insert into {table} overriding system value table kept_{number}")
        for sequence in names(conn, "S"):
            value, is_called = conn.execute(f"select last_value, is_called from {sequence}").fetchone()
            self.statements.append(f"select setval('{sequence}', {value}, {is_called})")

    def restore(self):
        self.conn.execute("; ".join(self.statements))
