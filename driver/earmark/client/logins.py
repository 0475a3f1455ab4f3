"""Carries a connection's login from a router over to its nodes, which check the caller's own roles."""

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

_ADDRESS = ("host", "hostaddr", "port", "dbname")
# The values of the settings that protect the password, from the weakest to the strongest.
_PROTECTIONS = {
    "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
    "channel_binding": ("disable", "prefer", "require"),
}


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
    for name, values in _PROTECTIONS.items():
        if name in login and name in there:
            login[name] = max(login[name], str(there[name]), key=values.index)
    return make_conninfo("", **there | login)
