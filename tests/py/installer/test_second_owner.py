"""Roles belong to the cluster, so these tests have one of their own."""

import re

import psycopg
import pytest

from earmark import PermissionDenied, migrate
from earmark.tools.cluster import Cluster
from releases import REPOSITORY


def test_an_owner_is_told_what_it_lacks_to_make_the_roles_or_to_grant_them(cli):
    with Cluster(cron=False) as cluster:
        cluster.execute("create role second_owner login; create role shop login")
        cluster.execute("create database second owner second_owner")
        dsn = cluster.dsn("second", "second_owner")
        with psycopg.connect(dsn, autocommit=True) as second:
            with pytest.raises(PermissionDenied, match="Making them takes CREATEROLE"):
                migrate(second)
            cluster.execute("alter role second_owner createrole")
            first_dsn = cluster.create_database("first", install=True)
            done = cli("migrate", "--dsn", dsn)
            assert done.returncode == 0
            if second.info.server_version < 160000:
                assert done.stderr == ""
            else:
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    second.execute("grant earmark_cashier to shop")
                page = (REPOSITORY / "docs/install.md").read_text(encoding="utf-8")
                [remedy] = re.findall(r"grant earmark_[^;]*to second_owner [^;]*;", page)
                assert " ".join(remedy.split()) in done.stderr
                with psycopg.connect(first_dsn) as first:
                    first.execute(remedy)
            second.execute("grant earmark_cashier to shop")
        with psycopg.connect(cluster.dsn("second", "shop")) as shop:
            assert shop.execute("select available from earmark.open_account('ann', 5)").fetchone() == (5,)
