"""The map of the tables is whole."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[3] / "docs/tables.md"
TABLES = """
select replace(oid::regclass::text, 'earmark_private.', ''), obj_description(oid, 'pg_class')
from pg_class where relkind = 'r' and relnamespace::regnamespace::text like 'earmark%'
"""


def test_each_table_has_a_comment_and_a_row_on_the_page(conn):
    comments = dict(conn.execute(TABLES))
    assert [table for table, comment in comments.items() if not comment] == []
    assert set(re.findall(r"^\| `([\w.]+)` \|", PAGE.read_text(), re.MULTILINE)) == comments.keys()
