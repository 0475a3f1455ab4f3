"""Each caller reaches the nodes under its own login, and its password stays secret."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from earmark.schema import cluster as clusters
from earmark.schema.cluster.split import split
from earmark.tools.cluster import OWNER, Cluster
from nodes.rigs import rows

PASSWORDS = {OWNER: "secret of the owner", "teller": "secret 'of' \\ the teller", "viewer": "secret-viewer"}


@pytest.mark.slow
def test_nodes_that_ask_for_passwords_check_each_callers_own_roles(cluster, cli):
    if not cluster.has_extension("plproxy"):
        pytest.skip(f"the server in {cluster.bin} has no plproxy")
    loud = {"log_statement": "all", "log_error_verbosity": "verbose"}
    with Cluster(loud, cron=False) as front, Cluster(tcp=True, cron=False) as back:
        rules = back.directory / "data/pg_hba.conf"
        rules.write_text("local all postgres trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        back.execute("select pg_reload_conf()")
        for server in front, back:
            server.execute("create role teller login; create role viewer login")
        for role, password in PASSWORDS.items():
            back.execute(
                psycopg.sql.SQL("alter role {} password {}").format(psycopg.sql.Identifier(role), password)
            )
        first, second = (
            make_conninfo(back.create_database(name), host="127.0.0.1", password=PASSWORDS[OWNER])
            for name in "ab"
        )
        front.create_database("router")
        admin, teller, viewer = (front.dsn("router", user) for user in ("postgres", "teller", "viewer"))
        clusters.create(admin, [first])
        # The router believes more of the viewer than the nodes do.
        front.execute("grant earmark_cashier to teller; grant earmark_operator to viewer")
        back.execute("grant earmark_cashier to teller; grant earmark_reader to viewer")

        with pytest.raises(
            psycopg.errors.InvalidAuthorizationSpecification, match="refuses the login of teller"
        ):
            rows(teller, "select earmark.open_account('ann', 5)")
        wrong = cli("cluster", "login", "teller", "--dsn", admin, input="secret but wrong\n")
        assert wrong.returncode == 2
        assert "secret" not in wrong.stdout + wrong.stderr
        assert cli("cluster", "login", "teller", "--dsn", admin, input=PASSWORDS["teller"]).returncode == 0
        clusters.set_password(admin, "viewer", PASSWORDS["viewer"])
        split(admin, [second])

        rows(teller, "select earmark.open_account(n::text, 5) from generate_series(1, 8) as n")
        assert rows(viewer, "select acted_by, count(*) from earmark.activity group by 1") == [("teller", 8)]
        for beyond in "earmark.deposit('1', 't', 1)", "earmark.saga_payloads":
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                rows(viewer, f"select * from {beyond}")

        for readable in (
            "pg_foreign_server",
            "pg_foreign_table",
            "pg_proc",
            "earmark.nodes()",
            "pg_stat_activity",
        ):
            assert rows(viewer, f"select t from {readable} as t where t::text ~ 'secre[t]'") == []
        assert rows(
            viewer, "select distinct usename from pg_user_mappings where umoptions::text ~ 'secre[t]'"
        ) == [("viewer",)]
        assert "secret" not in front.log.read_text()
