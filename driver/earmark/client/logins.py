"""Carries a connection's login from a router over to its nodes, which check the caller's own roles."""

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

_ADDRESS = ("host", "hostaddr", "port", "dbname")


def with_login(address: str | None, info: psycopg.ConnectionInfo) -> str:
    """The connection's own settings, password included, for that address. With none, for its own."""
    settings = info.get_parameters() | {"user": info.user}
    if info.password:
        settings["password"] = info.password
    if address is None:
        return make_conninfo("", **settings)
    # What the address leaves out must not come from the environment, which is the router's.
    there = {"hostaddr": "", "port": "5432"} | conninfo_to_dict(address)
    login = {name: value for name, value in settings.items() if name not in _ADDRESS}
    return make_conninfo("", **there | login)
