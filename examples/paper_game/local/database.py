"""The game's database on a private cluster, set up as README.md has a host do by hand."""

from pathlib import Path

import psycopg

from earmark.schema.installer import migrate
from earmark.tools.cluster import OWNER, Cluster

NAME = "game"
ROLES = Path(__file__).parents[1] / "roles.sql"


def prepare(cluster: Cluster) -> None:
    """Create what is missing, and upgrade Earmark."""
    with psycopg.connect(cluster.dsn()) as conn:
        exists = conn.execute("select from pg_database where datname = %s", [NAME]).rowcount
    if not exists:
        cluster.create_database(NAME)
    with psycopg.connect(cluster.dsn(NAME, OWNER), autocommit=True) as conn:
        migrate(conn)
        if not conn.execute("select from pg_roles where rolname = 'game_site'").rowcount:
            # The made-up market also reads, to follow splits.
            conn.execute(ROLES.read_text() + "grant earmark_reader to game_feed;")


def environment(cluster: Cluster, url: str, secret: str) -> dict[str, str]:
    """Return what `settings.py` reads."""
    return {
        "DJANGO_SETTINGS_MODULE": "examples.paper_game.settings",
        "GAME_DSN": cluster.dsn(NAME, "game_site"),
        "GAME_HOST_DSN": cluster.dsn(NAME, "game_host"),
        "GAME_SECRET_KEY": secret,
        "GAME_URL": url,
    }
