"""One order: its facts, and what they imply. Nothing is kept that can be recomputed."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from fractions import Fraction

from model.values import about, cut

FINISHED = {"filled", "rejected", "cancelled"}
REFUSALS = {"cancel_rejected", "amend_rejected"}
TRADES = {"fill", "correction"}
STANDING = {"applied", "held"}
# The quantity of an amount that the venue has not stated, and of a child that takes all that its parent buys.
UNSTATED = math.inf


def stated(quantity):
    return None if quantity == UNSTATED else quantity


@dataclass(eq=False)
class Report:
    kind: str
    id: object = None
    at: datetime | None = None
    quantity: Fraction | None = None
    price: Fraction | None = None
    fee: Fraction | None = None
    corrects: str | None = None
    venue_id: str | None = None
    reason: str | None = None
    value: Fraction | None = None
    fee_quantity: Fraction | None = None
    received_at: datetime | None = None
    status: str = "held"  # Or applied, or dismissed, or the duplicate of a corrected fill.
    incident: str = "unknown_order"  # Why it is held.
    reopened: bool = False  # Dismissed, and judged anew with its correction, which alone shows as held.
    overruled: bool = False  # An operator has booked another total in its place.
    void: bool = False  # A refusal of nothing that was dismissed: it answers no request that is made later.

    def pairs(self, other):
        names = "kind", "id", "quantity", "price", "fee", "fee_quantity", "corrects", "venue_id"
        return [(getattr(self, name), getattr(other, name)) for name in names]

    def covers(self, other):
        """Whether the other report says nothing that this one does not."""
        may_omit = self.kind == "accepted" and self.status == "applied"
        same = all(mine == theirs or (may_omit and theirs is None) for mine, theirs in self.pairs(other))
        return same and self.is_billed_as(other)

    def is_billed_as(self, other):
        return self.value == other.value or None in (self.value, other.value)

    def has_figures_of(self, other):
        return self.trade == other.trade and self.is_billed_as(other)

    @property
    def is_off_value(self):
        product = cut(self.quantity * self.price)
        return self.value is not None and abs(self.value - product) > max(product / 100, 1)

    @property
    def billed(self):
        return cut(self.quantity * self.price) if self.value is None or self.is_off_value else self.value

    @property
    def known_at(self):
        """When its late-fill window starts."""
        return min(self.at, self.received_at or self.at)

    @property
    def trade(self):
        return self.quantity, self.price, self.fee, self.fee_quantity

    @trade.setter
    def trade(self, figures):
        self.quantity, self.price, self.fee, self.fee_quantity = figures


@dataclass(eq=False)
class Order:
    symbol: str
    side: str
    ordered: Fraction
    limit: Fraction | None
    cap: Fraction | None
    fee_rate: Fraction
    placed_at: datetime
    terms: tuple
    expires_at: datetime | None = None
    time_in_force: str = "gtc"
    amount: Fraction | None = None
    stop: Fraction | None = None
    margin: Fraction | None = None  # A stop buy at market has its cap this far above its stop price.
    parent: "Order | None" = None
    oco_with: str | None = None
    leader: "Order | None" = None  # The limit order that `oco_with` names.
    waits_for: str | None = None  # While it is held back: its parent, a price, or its leader's end (oco).
    prices_after: datetime | None = None
    triggered_at: datetime | None = None
    sent_at: datetime | None = None
    was_cut: bool = False  # It is a child, and took less than its quantity.
    amended_here: dict = field(default_factory=dict)  # While it was held back: id to the terms.
    new_stops: dict = field(default_factory=dict)  # The stop price of each amendment that the venue gets.
    adopted: bool = False
    released: bool = False  # The wait for late fills is over.
    overdue: bool = False  # A sweep has found that missing fills are past their window.
    was_finished: bool = False  # Since its messages were last posted, which withdrew them.
    refusal: str | None = None  # Why it was rejected here.
    cancels: list = field(default_factory=list)  # The reason for each request.
    asked_at: datetime | None = None  # The time of the last one.
    amendments: dict = field(default_factory=dict)  # What the client asked for: id to (quantity, limit).
    withdrawn: set = field(default_factory=set)  # The amendments that a cancel took back unsent.
    overtaken: str | None = None  # The claimed amendment that a cancel has followed, until it is answered.
    asked_again: bool = False  # The confirmation of such an amendment has renewed the cancel.
    cancel_unsent: bool = False  # A cancel is in the outbox, and has never left it.
    reports: list = field(default_factory=list)
    given_up: Fraction = 0  # As much missing as an operator has released, and has not come after all.
    accepted: Fraction = 0  # As much above a total as an operator has seen, and is still booked.
    excused: set = field(default_factory=set)  # Contradictions in the books that an operator has seen.

    def applied(self, *kinds):
        return [r for r in self.reports if r.kind in kinds and r.status == "applied"]

    def arrived(self, *kinds):
        return [r for r in self.reports if r.kind in kinds and r.status in STANDING and not self.reuses(r)]

    def held(self, incident=None):
        """In the venue's order, so that arrival does not decide which of two gets the room for one."""
        held = [r for r in self.reports if r.status == "held" and incident in (None, r.incident)]
        return sorted(held, key=lambda r: (r.at is not None, r.at or 0, r.kind, str(r.id)))

    def reuses(self, report):
        """Whether an earlier report has this one's id, with other content."""
        if report.kind not in ("fill", "correction", "amended") or report.status == "applied":
            return False
        earlier = self.reports[: self.reports.index(report)]
        same = [r for r in earlier if (r.kind, r.id) == (report.kind, report.id) and r.status in STANDING]
        return any(self.differ(report, other) for other in same)

    def is_older(self, report, stray):
        """Whether a report repeats one from before this order was placed, and so is about another order."""
        dated = report.at and (report.at == stray.at or report.at < self.placed_at)
        return stray.covers(report) and bool(dated or report.venue_id or self.refuses_nothing(report))

    def differ(self, one, other):
        if one.kind == "amended":  # A term that is left out is the one that we asked for.
            quantity, limit = self.amendments.get(one.id, (None, None))
            one, other = (
                replace(r, quantity=r.quantity or quantity, price=r.price or limit) for r in (one, other)
            )
        pairs = [*one.pairs(other), (one.value, other.value)]
        return any(None not in pair and pair[0] != pair[1] for pair in pairs)

    # Fills and corrections

    def family(self, fill, corrections):
        """A fill, and the corrections that lead back to it."""
        members = [fill]
        for member in members:
            members += [c for c in corrections if c.corrects == member.id and c not in members]
        return members

    def reopen(self, name):
        """Judge anew what a correction names and an operator had dismissed, back to its fill."""
        fills, corrections = (
            [r for r in self.reports if (r.kind, r.id) == (k, name)] for k in ("fill", "correction")
        )
        named = fills or corrections
        if named and all(report.status not in STANDING for report in named):
            named[0].status, named[0].reopened = "held", True
            self.reopen(named[0].corrects)

    def standing(self, fill):
        """The one report that stands for all the copies of a fill."""
        copies = [r for r in self.reports if (r.kind, r.id) == ("fill", fill.id) and r.status != "duplicate"]
        return min(copies, key=lambda r: r.status == "dismissed")

    def corrected_to(self, copy):
        """Whether the venue has corrected a fill to this copy's figures."""
        corrections = self.family(copy, [r for r in self.reports if r.kind == "correction"])[1:]
        return any(c.has_figures_of(copy) for c in corrections)

    def may_give_way(self, fill):
        """Whether it can take another copy's figures without changing what is booked."""
        corrections = self.family(fill, [r for r in self.reports if r.kind == "correction"])[1:]
        return fill.status == "held" or any(c.status == "applied" for c in corrections)

    def merge(self, copy):
        """Take a held fill for a copy of an earlier one, if a correction explains their difference."""
        fill = self.standing(copy)
        explained = self.corrected_to(copy) or (self.corrected_to(fill) and self.may_give_way(fill))
        if self.reports.index(fill) >= self.reports.index(copy) or not explained:
            return False
        copy.status, fill.at = "duplicate", min(fill.at, copy.at)
        self.restore_original(fill)
        return True

    def restore_original(self, fill):
        """The original is the copy whose figures no correction gave, or else the largest."""
        copies = [r for r in self.reports if r.id == fill.id and r.status == "duplicate"]
        if copies and self.may_give_way(fill):
            original = max([fill, *copies], key=lambda r: (not self.corrected_to(r), r.trade))
            fill.trade, original.trade = original.trade, fill.trade
            fill.value, original.value = original.value, fill.value

    def restore_originals(self):
        for fill in self.applied("fill"):
            self.restore_original(fill)

    def winner(self, fill, corrections, at=None):
        """The member of a fill's family whose figures count: now, or as things stood at a time."""
        if not corrections:
            return fill
        members = [c for c in self.family(fill, corrections)[1:] if at is None or c.at <= at]
        last = [c for c in members if all(other.corrects != c.id for other in members)]
        return max(last, key=lambda c: (c.at, c.id), default=fill)

    def figures(self, fill, corrections):
        """Figures without a value take that of a copy of the fill which has the same ones."""
        figures = self.winner(fill, corrections)
        copies = [fill, *(r for r in self.reports if r.id == fill.id and r.status == "duplicate")]
        values = [copy.value for copy in copies if copy.value and copy.trade == figures.trade]
        return replace(figures, value=min(values)) if values and figures.value is None else figures

    def total(self, among, at=None):
        corrections = self.applied("correction")
        quantities = [self.winner(fill, corrections, at).quantity for fill in among("fill")]
        return sum(quantities[1:], quantities[0]) if quantities else 0

    @property
    def bookings(self):
        """Each booked fill, with its figures."""
        return [(fill, self.figures(fill, self.applied("correction"))) for fill in self.applied("fill")]

    @property
    def fills(self):
        """Those that are not busted."""
        return [(fill, figures) for fill, figures in self.bookings if figures.quantity]

    @property
    def filled(self):
        return self.total(self.applied) if self.reports else 0

    def cost(self, figures):
        return figures.billed * (1 if self.side == "buy" else -1) + figures.fee

    @property
    def fee_quantity(self):
        return sum(figures.fee_quantity for _, figures in self.fills)

    @property
    def spent(self):
        return sum(self.cost(self.figures(fill, self.applied("correction"))) for fill in self.applied("fill"))

    # Amendments

    def amended_terms(self, report):
        quantity, limit = self.amendments.get(report.id, (None, None))
        versions = [(r.quantity, r.price, r.venue_id) for r in self.applied("amended") if r.id == report.id]
        return [
            next(filter(None, stated), None)
            for stated in zip(*versions, (quantity, limit, None), strict=True)
        ]

    @property
    def latest_amendments(self):
        reports = sorted(self.applied("amended"), key=lambda r: r.at, reverse=True)
        return sorted({r.id: r for r in reports}.values(), key=lambda r: (r.at, r.id), reverse=True)

    def term(self, index, otherwise):
        if not self.applied("amended"):
            return otherwise
        return next(filter(None, (self.amended_terms(r)[index] for r in self.latest_amendments)), otherwise)

    @property
    def stop_price(self):
        return next(filter(None, (self.new_stops.get(r.id) for r in self.latest_amendments)), self.stop)

    def cap_at(self, limit=None, stop=None):
        """The most that a share may cost, with these terms in the place of those in force."""
        limit = limit or self.term(1, self.limit)
        if limit or self.margin is None:
            return limit or self.cap
        return cut((stop or self.stop_price) * (1 + self.margin))

    @property
    def asked_quantity(self):
        return self.amendments.get(self.pending_amendment, (None, None))[0] or 0

    @property
    def pending_cap(self):
        return self.cap_at(
            self.amendments[self.pending_amendment][1], self.new_stops.get(self.pending_amendment)
        )

    @property
    def quantity(self):
        return max(self.term(0, self.ordered), self.filled) if self.reports else self.ordered

    @property
    def pending_amendment(self):
        answered = {r.id for r in self.reports if r.kind in ("amended", "amend_rejected") and not r.void}
        return next((name for name in self.amendments if name not in answered | self.withdrawn), None)

    @property
    def venue_id(self):
        return self.term(2, next((r.venue_id for r in self.applied("accepted") if r.venue_id), None))

    # Cancels and totals

    @property
    def ended_at(self):
        return min((r.at for r in self.applied("cancelled")), default=None)

    @property
    def waits_since(self):
        return min(r.known_at for r in self.applied("cancelled"))

    def totals(self, *kinds):
        return [r for r in self.applied(*kinds) if r.quantity is not None and not r.overruled]

    def missing(self, total, among):
        return max(total.quantity - self.total(among, total.at) - self.given_up, 0)

    @property
    def widest_gap(self):
        return max(
            [0, *(t.quantity - self.total(self.applied, t.at) for t in self.totals("cancelled", "status"))]
        )

    def exceeded(self):
        return any(
            min(self.total(self.applied, total.at), self.filled) > total.quantity
            for total in self.totals("cancelled")
        )

    @property
    def cancel_pending(self):
        return bool(self.cancels) and all(r.id != len(self.cancels) for r in self.applied("cancel_rejected"))

    # Judging

    def judge(self):
        """Apply every held report that the facts now admit."""
        self.ask_again_if_replaced()
        while any(self.admit(report) for report in self.held()):
            pass
        self.given_up = min(self.given_up, self.widest_gap)
        self.accepted = min(self.accepted, self.filled)
        standing = {(fill.id, figures.trade) for fill, figures in self.bookings}
        self.excused = {excuse for excuse in self.excused if excuse[1:] in standing}

    def ask_again_if_replaced(self):
        """A cancel that has overtaken an amendment is made anew if the amendment is confirmed after all."""
        if self.overtaken in (None, self.pending_amendment):
            return
        confirmed = any((r.kind, r.id) == ("amended", self.overtaken) for r in self.reports)
        if confirmed and not self.cancel_unsent:
            self.cancels.append(self.cancels[-1])
            self.asked_again = True
        self.overtaken = None

    def hold_new_winners(self, report, filled, ordered):
        """A report has proved to be earlier. Hold what wins in its place and is not admissible."""
        while report.kind == "amended" and self.term(0, self.ordered) < min(filled, ordered):
            sizes = [r for r in self.applied("amended") if self.amended_terms(r)[0]]
            earliest = {r.id: min(other.at for other in sizes if other.id == r.id) for r in sizes}
            max(sizes, key=lambda r: (earliest[r.id], r.id)).status = "held"
        while report.kind == "correction" and self.objection(report, filled, ordered):
            corrections = self.applied("correction")
            [fill] = [f for f in self.applied("fill") if report in self.family(f, self.arrived("correction"))]
            self.winner(fill, corrections).status = "held"

    def together(self, report):
        """The held reports that stand or fall with this one, or none if it corrects an unknown fill."""
        if report.kind not in TRADES:
            return [report]
        families = (self.family(fill, self.arrived("correction")) for fill in self.arrived("fill"))
        return [r for r in next((f for f in families if report in f), []) if r.status == "held"]

    def admit(self, report):
        if report.kind == "fill" and self.merge(report):
            return True
        if report.kind == "correction" and not self.reuses(report) and not self.together(report):
            self.reopen(report.corrects)  # Its fill was dismissed with the correction whose id it reused.
        group = self.together(report)
        if self.reuses(report) or not group:
            report.incident = "contradiction" if self.reuses(report) else "unknown_fill"
            return False
        before = self.filled, self.term(0, self.ordered)
        for member in group:
            member.status = "applied"
        objection = self.objection(group[0], *before)
        if objection:
            for member in group:
                member.status, member.incident = "held", objection
        elif report.kind in TRADES:
            self.restore_originals()
        self.was_finished |= not objection and not self.live
        return not objection

    def objection(self, report, filled_before, ordered_before):
        """The incident that a report causes, given that it is applied."""
        if report.kind in TRADES:
            if self.side == "sell" and self.fee_quantity:
                return "contradiction"
            if self.filled <= filled_before:
                return None
            if self.rejected:
                return "contradiction"
            if self.filled > ordered_before:
                return "overfill"
            late = report.kind == "fill" and self.ended_at and report.at > self.ended_at
            return "contradiction" if late and (not self.totals("cancelled") or self.exceeded()) else None
        if self.excluded(report):
            return "contradiction"
        return "overfill" if self.term(0, self.ordered) < min(ordered_before, self.filled) else None

    def excluded(self, report):
        match report.kind:
            case "accepted":
                named = {None} | {r.venue_id for r in self.arrived("amended")}
                return (
                    report.venue_id not in named
                    and len({r.venue_id for r in self.applied("accepted")} - named) > 1
                )
            case "rejected":
                return self.filled > 0
        return self.refuses_nothing(report) or bool(self.rivals(report))

    def refuses_nothing(self, report):
        if report.kind == "cancel_rejected":
            return report.id > len(self.cancels)
        return report.kind == "amend_rejected" and report.id not in self.amendments

    def rivals(self, report):
        """The applied reports that give another answer to the same question."""
        match report.kind:
            case "amended":
                return [r for r in self.applied("amend_rejected") if r.id == report.id]
            case "amend_rejected":
                return [r for r in self.applied("amended") if r.id == report.id]
            case "cancelled" if report.quantity is not None:
                others = [r for r in self.totals("cancelled") if r.quantity != report.quantity]
                return [r for r in others if not self.corrected_between(r.at, report.at)]
        return []

    def corrected_between(self, *times):
        return any(min(times) < c.at <= max(times) for c in self.applied("correction"))

    def book(self, report):
        """Apply a held report on an operator's word."""
        if self.refuses_nothing(report):
            return self.dismiss(report)
        if self.reuses(report):
            versions = [r for r in self.reports if (r.kind, r.id) == (report.kind, report.id)]
            report.status = "dismissed"
            self.reports.append(report := replace(report, id=f"{report.id}#{1 + versions.index(report)}"))
            report.status = "held"
            self.reopen(report.corrects)
        for rival in self.rivals(report):
            if rival.kind == "cancelled":
                rival.overruled = True
            else:
                self.dismiss(rival)
        for member in self.together(report):
            member.status = "applied"
        self.restore_originals()
        self.was_finished |= not self.live

    def dismiss(self, report):
        report.status, report.void = "dismissed", self.refuses_nothing(report)

    # What the facts imply

    @property
    def rejected(self):
        return bool(self.refusal or self.applied("rejected"))

    @property
    def state(self):
        filled = self.filled
        if filled == self.quantity and self.asked_quantity <= filled:
            return "filled"
        if self.rejected:
            return "rejected"
        if self.ended_at:
            return "cancelled"
        if self.cancel_pending:
            return "cancel_requested"
        if filled:
            return "partially_filled"
        if any((r.status, r.incident) != ("dismissed", "unknown_order") for r in self.reports):
            return "working"
        return "accepted"

    @property
    def live(self):
        return self.state not in FINISHED

    @property
    def settled(self):
        return not self.live and not self.holds

    @property
    def is_native_stop(self):
        return bool(self.stop and not self.triggered_at and not self.waits_for)

    @property
    def may_sell_more(self):
        """Or may prove to have sold more than is booked."""
        return not self.settled or self.unmet or any(report.kind in TRADES for report in self.held())

    @property
    def finished_at(self):
        """At the venue, however late that was heard."""
        times = [report.at for report in self.applied("fill", "amended")]
        return max(filter(None, (self.ended_at, *times)), default=datetime.max.replace(tzinfo=UTC))

    def send(self, now):
        self.waits_for, self.sent_at = None, now

    def share(self, quantity, limit=None):
        """What a quantity reserves: cash for a buy, shares for a sale."""
        if self.side == "sell":
            return quantity
        return cut(quantity * (limit or self.cap_at() or 0) * (1 + self.fee_rate))

    @property
    def awaits_window(self):
        return self.state == "cancelled" and not self.totals("cancelled") and not self.released

    @property
    def unmet(self):
        """The times of the totals that count more fills than have arrived."""
        return [t.known_at for t in self.totals("cancelled", "status") if self.missing(t, self.arrived)]

    @property
    def holds(self):
        state = self.state
        if state in ("filled", "rejected"):
            return 0
        live, unfilled = state != "cancelled", self.quantity - self.filled
        if self.waits_for == "parent" or (self.leader and self.waits_for):
            return max(unfilled - self.leader.holds, 0) if live and self.triggered_at else 0
        if self.amount:
            missing = not live and any(self.missing(t, self.applied) for t in self.totals("cancelled"))
            return max(self.amount - self.spent, 0) if live or self.awaits_window or missing else 0
        if live or self.awaits_window:
            amounts = [self.share(unfilled)]
            if self.side == "buy" and not self.applied("amended"):
                amounts.append(self.share(self.quantity) - self.spent)
            if self.pending_amendment:
                quantity, _ = self.amendments[self.pending_amendment]
                amounts.append(self.share((quantity or self.quantity) - self.filled, self.pending_cap))
            return max(amounts)
        missing = max((self.missing(t, self.applied) for t in self.totals("cancelled")), default=0)
        room = max(max(self.quantity, self.asked_quantity) - self.filled - self.given_up, 0)
        return max(
            self.share(min(missing, room), cap) for cap in (None, self.pending_amendment and self.pending_cap)
        )

    @property
    def contradictions(self):
        """What is booked, and should not have happened."""
        found = set()
        sign = 1 if self.side == "buy" else -1
        limits = [self.limit, *(self.amended_terms(r)[1] for r in self.applied("amended"))]
        if self.exceeded() and self.filled > self.accepted:
            found.add(("above the total", self.filled))
        if self.amount and self.spent - self.amount > Fraction(1, 100):
            found |= {("above the amount", fill.id, figures.trade) for fill, figures in self.bookings}
        for fill, figures in self.fills:
            if self.ended_at and fill.at > self.ended_at and not self.totals("cancelled"):
                found.add(("later than the cancel", fill.id, figures.trade))
            if self.limit and all(sign * figures.price > sign * limit for limit in limits if limit):
                found.add(("worse than the limit", fill.id, figures.trade))
            if figures.is_off_value:
                found.add(("far from its value", fill.id, figures.trade))
        return found

    @property
    def incidents(self):
        kinds = {report.incident for report in self.held()}
        if self.contradictions - self.excused:
            kinds.add("contradiction")
        if self.overdue:
            kinds.add("missing_fills")
        return kinds

    @property
    def commands(self):
        """What the venue still owes an answer to, in the order in which it is sent."""
        wanted = {
            ("submit", None): not self.reports and not self.adopted,
            ("amend", self.pending_amendment): self.pending_amendment,
            ("cancel", len(self.cancels)): self.cancel_pending,
        }
        return (
            [command for command, is_wanted in wanted.items() if is_wanted]
            if self.live and not self.waits_for
            else []
        )

    def row(self):
        state, filled, holds = self.state, self.filled, self.holds
        unfilled = stated(self.quantity - filled)
        asked = self.cancels and self.cancels[-1]
        unsent = self.waits_for and asked
        reason = {"rejected": self.refusal, "cancel_requested": asked, "cancelled": unsent}.get(state)
        value = sum(figures.billed for _, figures in self.fills)
        return {
            "symbol": self.symbol,
            "side": self.side,
            "state": state,
            "quantity": stated(self.quantity),
            "filled_quantity": filled,
            "open_quantity": 0 if state in FINISHED else unfilled,
            "cancelled_quantity": (unfilled or 0) if state in FINISHED else 0,
            "limit_price": self.term(1, self.limit),
            "price_cap": self.cap_at() if self.side == "buy" else None,
            "average_price": about(value / filled, 1 / filled / 10**9) if filled else None,
            "reserved": holds if self.side == "buy" else 0,
            "reserved_quantity": holds if self.side == "sell" else 0,
            "spent": self.spent,
            "venue_order_id": self.venue_id,
            "placed_at": self.placed_at,
            "expires_at": self.expires_at,
            "stop_price": self.stop_price,
            "triggered_at": self.triggered_at,
            "amount": self.amount,
            "oco_with": self.oco_with,
            "fees": sum(self.figures(fill, self.applied("correction")).fee for fill in self.applied("fill")),
            **({"reason": reason} if reason else {}),
        }
