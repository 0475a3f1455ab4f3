"""docs/interface.txt keeps names, arguments and columns from disappearing."""

import pytest

from scripts.interface import broken, listed, promises, rewrite

SAMPLE = "create function earmark.sample({}) returns integer language sql return 1"


def test_no_promise_is_broken_and_every_new_one_is_listed(conn):
    now = promises(conn)
    assert broken(listed(), now) == [], "users rely on these, and they are gone"
    assert now == listed(), "run `make interface`"


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ("alter function earmark.deposit rename to pay_in", "earmark.deposit argument 3: amount numeric"),
        ("alter view earmark.orders rename column spent to paid", ": spent numeric"),
        ("revoke all on earmark.fills from earmark_reader", "earmark.fills for earmark_reader"),
        ("delete from earmark_private.settings where name = 'alert_after'", "setting alert_after"),
    ],
)
def test_what_disappears_is_named(conn, change, lost):
    before = promises(conn)
    conn.execute(change)
    assert any(promise.endswith(lost) for promise in broken(before, promises(conn)))


def test_only_a_last_argument_with_a_default_may_be_added(conn):
    def with_arguments(arguments):
        conn.execute("drop function if exists earmark.sample")
        conn.execute(SAMPLE.format(arguments))
        return promises(conn)

    before = with_arguments("a text, b integer = 1")
    assert broken(before, with_arguments("a text, b integer = 1, c text = null")) == []
    assert broken(before, with_arguments("a text = null, b integer = 1")) == []
    for breaking in [
        "a text",
        "x text, b integer = 1",
        "a text, b bigint = 1",
        "a text, b integer",
        "a text, b integer = 2",
        "a text, c text = null, b integer = 1",
    ]:
        assert broken(before, with_arguments(breaking)), breaking
    assert broken(with_arguments("a text"), with_arguments("a text, b text"))


def test_rewriting_adds_freely_and_drops_only_when_told(tmp_path):
    listing = tmp_path / "interface.txt"
    listing.write_text("old\n")
    rewrite(listing, ["new", "old"], allow_removals=False)
    with pytest.raises(SystemExit, match="old\nUsers rely"):
        rewrite(listing, ["new"], allow_removals=False)
    assert listed(listing) == ["new", "old"]
    rewrite(listing, ["new"], allow_removals=True)
    assert listed(listing) == ["new"]
