"""Finds the order that each report is about, and makes the call of its ``report_*`` function."""

from collections.abc import Collection, Iterator, Sequence

from psycopg import sql

from earmark import InvalidInput
from earmark.client.sessions import Query, Row
from earmark.worker import Shift
from earmark.worker.nodes import NodeDown
from earmark.worker.venue.pending import Address, Pending
from earmark.worker.venue.reports import Unreadable
from earmark.worker.venue.unreadable import store_unreadable

_FIND_ORDERS = """
    select sought.ref, o.account_id, o.order_id, o.venue_order_id, o.placed_at{}
    from unnest(%(refs)s::text[]) as sought (ref), earmark.find_order(%(venue)s, sought.ref) as o"""
_NAMED_AT = ", earmark_private.named_at(o.account_id, o.order_id, sought.ref)"


def place(
    queue: Sequence[Pending], shift: Shift, unknown_orders_to: str | None
) -> Iterator[tuple[Pending, InvalidInput | NodeDown]]:
    """Give each report its address. Yields those that can have none, or none yet, with the reason."""
    unplaced = [each for each in queue if not (each.is_placed or isinstance(each.report, Unreadable))]
    found, bad_refs, down = find_orders({str(each.report.ref) for each in unplaced}, shift)
    # A report may name its order by a venue order id whose own report is still in the queue.
    introduced = {each.introduces: each.address for each in queue if each.introduces}
    for each in unplaced:
        ref = str(each.report.ref)
        order = found.get(ref, {})
        each.address = introduced.get(ref) or (
            Address(order["account_id"], order["order_id"]) if order else None
        )
        venue_order_id = each.arguments.get("venue_order_id")
        if each.address and venue_order_id not in (None, order.get("venue_order_id")):
            each.introduces, introduced[venue_order_id] = venue_order_id, each.address

    holder = unknown_orders_to
    for each in unplaced:
        ref = str(each.report.ref)
        try:
            if ref in bad_refs:
                raise bad_refs[ref]
            known = each.address or introduced.get(ref)
            if known is None and down:
                yield each, down  # Its order may be there.
                continue
            if known is None:
                holder = holder or _only_account(shift)
            # The prefix keeps a venue's id from landing on a client's order that has the same one.
            each.address = known or Address(str(holder), f"{shift.channel}:{ref}")
            _add_meaning_of_ref(each, shift)
            each.is_placed = known is not None
        except (InvalidInput, NodeDown) as error:
            yield each, error


def record(pending: Pending, shift: Shift) -> str:
    """Make the call in the open transaction, and return applied, duplicate or held."""
    if isinstance(pending.report, Unreadable):
        return store_unreadable(pending.report, shift)
    return str(getattr(shift.earmark, pending.report.function)(**pending.call()))


def find_orders(
    refs: Collection[str], shift: Shift
) -> tuple[dict[str, Row], dict[str, InvalidInput], NodeDown | None]:
    """The orders that have these refs, the refs that no order could have, and why a node was not asked."""
    if not refs:
        return {}, {}, None
    results, down = shift.nodes.each(lambda: _find_orders(refs, shift))
    # A venue that uses its ids again means the order that got this one last, whenever it was placed.
    rows = sorted(
        (row for found, _ in results for row in found.values()),
        key=lambda row: (row.get("named_at") is None, row.get("named_at"), row["placed_at"]),
    )
    orders = {row["ref"]: row for row in rows}
    if len(orders) < len(refs) and shift.nodes.refresh():
        return find_orders(refs, shift)
    return orders, {ref: error for _, bad_refs in results for ref, error in bad_refs.items()}, down


def _find_orders(refs: Collection[str], shift: Shift) -> tuple[dict[str, Row], dict[str, InvalidInput]]:
    query = _FIND_ORDERS.format(_NAMED_AT if len(shift.nodes.numbers()) > 1 else "")
    try:
        rows = shift.earmark.fetch(Query(query, {"venue": shift.channel, "refs": list(refs)}))
    except InvalidInput as error:
        if len(refs) == 1:
            return {}, dict.fromkeys(refs, error)
        listed, middle = list(refs), len(refs) // 2
        first, second = _find_orders(listed[:middle], shift), _find_orders(listed[middle:], shift)
        return first[0] | second[0], first[1] | second[1]
    return {row["ref"]: row for row in rows}, {}


def _only_account(shift: Shift) -> str:
    rows = shift.connection.execute(
        "select account_id from earmark.accounts where venue = %s limit 2", (shift.channel,)
    ).fetchall()
    if len(rows) != 1:
        raise InvalidInput(
            "no order has this ref, and the channel has no single account to hold the report in; "
            "name one with --unknown-orders-to"
        )
    return str(rows[0][0])


def _add_meaning_of_ref(pending: Pending, shift: Shift) -> None:
    assert pending.address is not None
    for name in ("amend_id", "request"):
        if pending.arguments.get(name, "") is None:
            query = sql.SQL(
                "select {} from earmark.order_refs where account_id = %s and order_id = %s and ref = %s"
            )
            with shift.nodes.at_owner(pending.address.account_id):
                row = shift.connection.execute(
                    query.format(sql.Identifier(name)), (*pending.address, str(pending.report.ref))
                ).fetchone()
            if row is None or row[0] is None:
                raise InvalidInput(
                    f"{name} must be given, unless the ref is that of the command being answered"
                )
            pending.arguments[name] = str(row[0])
