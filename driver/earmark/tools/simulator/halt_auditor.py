"""What halts promise, held against the calls of a run. One at a halt's very edge may go either way."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from earmark.client import Earmark
from earmark.tools.controls import Expectation
from earmark.tools.simulator.auditor import is_live
from earmark.tools.simulator.plan import Call, Plan
from earmark.tools.simulator.recorder import Entry, Journal
from earmark.tools.simulator.spans import NEVER, Span, repeats_of, span_of
from earmark.tools.simulator.trading import VenueOrder

_SCOPES = {"account_id": "account", "venue": "venue", "symbol": "symbol"}
_ORDER = ("account_id", "order_id")


class _Halt(NamedTuple):
    halt_id: str
    scope: dict[str, str]
    cancels: bool
    made: Span
    lifted: Span

    def surely_stands(self, span: Span) -> bool:
        return self.made.precedes(span) and span.precedes(self.lifted)

    def may_stand(self, span: Span) -> bool:
        return not span.precedes(self.made) and not self.lifted.precedes(span)


class HaltAuditor:
    """Judges the calls that the journal has when it is made. `counts` says what the halts did."""

    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.counts: Counter[str] = Counter()
        self._plan, self._calls, self._refusals = plan, journal.acknowledged(), journal.refusals
        lifts = {each[0].call["halt_id"]: span_of(*each) for each in self._repeats("lift_halt", "halt_id")}
        self._halts = []
        for repeats in self._repeats("halt", "halt_id"):
            call = repeats[0].call
            scope = {name: call[name] for name in _SCOPES if call.get(name)}
            lifted = lifts.get(call["halt_id"], NEVER)
            self._halts.append(
                _Halt(call["halt_id"], scope, repeats[0].rows[0]["cancel"], span_of(*repeats), lifted)
            )
            self.counts[f"halt of {' and '.join(_SCOPES[name] for name in scope) or 'everything'}"] += 1

    def after_idle_sweep(
        self, earmark: Earmark, at_venue: Mapping[tuple[str, str], VenueOrder]
    ) -> Iterator[Expectation]:
        """Each live order's cancel is asked for. A venue that keeps refusing is asked less often."""
        for account_id in self._plan.accounts:
            if not any(halt.cancels and halt.lifted == NEVER for halt in self._over(account_id)):
                continue
            for order in earmark.orders(account_id):
                known = at_venue.get((account_id, order.order_id))
                if is_live(order) and not (known and known.cancels_answered >= 2):
                    where = {"account_id": account_id, "order_id": order.order_id}
                    yield Expectation("orders", where, [{"state": "cancel_requested"}])

    def of_orders(self) -> Iterator[Expectation]:
        """None is placed under a halt, and only a halt over it rejects or cancels one as `halted`."""
        for repeats in self._repeats("place_order", *_ORDER):
            where, span = {name: repeats[0].call[name] for name in _ORDER}, span_of(*repeats)
            halts = self._over(where["account_id"])
            if any(halt.surely_stands(span) for halt in halts):
                self.counts["halt rejected an order"] += 1
                yield Expectation("orders", where, [{"state": "rejected", "reason": "halted"}])
            elif not any(halt.may_stand(span) for halt in halts):
                may_cancel = any(halt.cancels and not halt.lifted.precedes(span) for halt in halts)
                unless_cancelled = {"state": "rejected"} if may_cancel else {}
                yield Expectation("orders", where | {"reason": "halted"} | unless_cancelled, [])

    def findings(self) -> Iterator[str]:
        """The amendments, withdrawals and claims that a halt should have stopped, or should not."""
        for repeats in (
            *self._repeats("amend_order", *_ORDER, "amend_id"),
            *self._repeats("withdraw", "account_id", "transfer_id"),
        ):
            for halt in self._against(repeats[0].call):
                if halt.surely_stands(span_of(*repeats)):
                    yield f"{repeats[0].subject} was accepted under halt {halt.halt_id}"
        for entry in self._refusals:
            if "while halt" in (entry.error or ""):
                self.counts[f"halt refused {entry.call['call']}"] += 1
                if not any(halt.may_stand(span_of(entry)) for halt in self._against(entry.call)):
                    yield f"{entry.subject} was refused under no halt of its own: {entry.error}"
        yield from self._of_claims()

    def _of_claims(self) -> Iterator[str]:
        claims: dict[tuple[str, str, str, str], list[Entry]] = {}
        for entry in self._calls:
            for row in entry.rows if entry.call["call"] == "claim_messages" else ():
                command = row["key"], row["payload"]["order_id"], row["kind"], row["payload"]["ref"]
                claims.setdefault(command, []).append(entry)
        plain = {
            (call["account_id"], call["order_id"]): span_of(*repeats)
            for repeats in self._repeats("place_order", *_ORDER)
            if not (call := repeats[0].call).get("stop_price") and not call.get("parent_order_id")
        }
        for (account_id, order_id, kind, _), repeats in claims.items():
            first, placed = span_of(*repeats), plain.get((account_id, order_id), NEVER)
            for halt in self._over(account_id) if kind != "cancel" else ():
                if halt.surely_stands(first):
                    yield f"the {kind} of {account_id} {order_id} first left under halt {halt.halt_id}"
                elif kind.startswith("submit") and placed.precedes(halt.made) and halt.lifted.precedes(first):
                    self.counts["halt held back an order"] += 1

    def _repeats(self, function: str, *ids: str) -> list[list[Entry]]:
        return repeats_of(self._calls, function, *ids)

    def _over(self, account_id: str) -> list[_Halt]:
        """All of a plan's orders have one venue and one symbol."""
        order = {"account_id": account_id, "venue": self._plan.channel, "symbol": self._plan.symbol}
        return [halt for halt in self._halts if halt.scope.items() <= order.items()]

    def _against(self, call: Call) -> list[_Halt]:
        halts = self._over(call["account_id"])
        return [halt for halt in halts if call["call"] != "withdraw" or list(halt.scope) == ["account_id"]]
