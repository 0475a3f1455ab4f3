"""Books the Alpaca account's fees and income, which name no order, to the one account that its user chose."""

from datetime import UTC, datetime, time, timedelta

from earmark import EarmarkError
from earmark.worker.alpaca.api import ACTIVITIES_PER_PAGE, Api, Document
from earmark.worker.alpaca.documents import moment, number
from earmark.worker.alpaca.memory import Memory
from earmark.worker.alpaca.settings import Settings
from earmark.worker.alpaca.tasks import Tasks
from earmark.worker.faults import describe
from earmark.worker.venue import Books, Report
from earmark.worker.venue.unreadable import unreadable

_DIVIDENDS = {"DIV", "DIVCGL", "DIVCGS", "DIVROC", "DIVTXEX", "CGD"}
_WITHHELD = {"DIVNRA", "DIVFEE", "DIVFT", "DIVTW", "DIVWH", "INTNRA", "INTTW", "WH"}
_BOOKED_TYPES = _DIVIDENDS | _WITHHELD | {"INT", "FEE", "PTC", "PTR"}
# An activity can appear, or change its status, days after its date.
_OVERLAP = timedelta(days=7)
# A dividend is paid some weeks after its ex-date.
_LONGEST_WAIT_FOR_PAYMENT = timedelta(days=60)


class Cash:
    """An activity's id is its transfer's, so each is booked once, however often it is read."""

    def __init__(self, settings: Settings, api: Api, books: Books, tasks: Tasks) -> None:
        assert settings.cash_account and settings.cash_since
        self._account_id = settings.cash_account
        self._since = settings.cash_since
        self._api = api
        self._books = books
        self._tasks = tasks
        self._after = datetime.combine(self._since, time(), UTC) - _OVERLAP
        self._statuses: Memory[str] = Memory()  # By activity id: the status that has been dealt with.
        # Those that are booked. A new worker reads them all again.
        self._dividends: dict[str, Document] = {}
        self.booked = 0
        self.rounds = 0

    def read(self) -> None:
        """Queue a round. `rounds` counts those that reached their last page."""
        now = self._api.now()
        self._tasks.add(f"the fees and income of {now:%F}", self._read_page, None, now)
        for dividend in self._dividends.values():  # It may have been recorded since.
            self._tasks.add(dividend, self._look_again, dividend)

    def _read_page(self, page_token: str | None, began_at: datetime) -> list[Report]:
        page = self._api.cash_activities(self._after, page_token)
        for activity in page:
            self._tasks.add(activity, self._book, activity)
        if len(page) >= ACTIVITIES_PER_PAGE:
            # A day's activities have no order, so the next page reads the last day again.
            days = [str(each["id"]).partition("::")[0] for each in page]
            token = page[days.index(days[-1]) - 1]["id"]
            self._tasks.add(f"the fees and income after {token}", self._read_page, token, began_at)
        else:
            self._after = max(self._after, began_at - _OVERLAP)
            self.rounds += 1
        return []

    def _book(self, activity: Document) -> list[Report]:
        status = activity.get("status") or "executed"
        if (
            activity["activity_type"] not in _BOOKED_TYPES
            or moment(activity, "date").date() < self._since
            or status in ("pending", self._statuses.get(activity["id"]))
        ):
            return []
        objection = self._objection(activity, status) or self._transfer(activity)
        self._statuses[activity["id"]] = status
        if _is_dividend(activity) and not objection:
            self._dividends[activity["id"]] = activity
        return [unreadable(activity, objection)] if objection else []

    def _objection(self, activity: Document, status: str) -> str | None:
        if status != "executed":
            return f"Its status is {status}. If an earlier form of it was booked, book the difference."
        return self._recorded_too(activity) if _is_dividend(activity) else None

    def _look_again(self, dividend: Document) -> list[Report]:
        if objection := self._recorded_too(dividend):
            self._dividends.pop(dividend["id"], None)
            return [unreadable(dividend, objection)]
        return []

    def _recorded_too(self, dividend: Document) -> str | None:
        paid_at = datetime.combine(moment(dividend, "date").date(), time.max, UTC)
        for action in self._books.dividends(dividend["symbol"]):
            due_at = action.pay_at or action.effective_at
            latest = max(action.effective_at + _LONGEST_WAIT_FOR_PAYMENT, due_at + _OVERLAP)
            if action.effective_at <= paid_at <= latest:
                return (
                    f"The recorded dividend {action.action_id} pays this venue's accounts too. If "
                    f"earmark.activity has the reference 'alpaca {dividend['id']}', both are booked: void "
                    "the recorded one. If not, this one is left out: if it is another dividend, book it "
                    "with record_income."
                )
        return None

    def _transfer(self, activity: Document) -> str | None:
        """Book it, or say why the books refuse it."""
        if amount := number(activity, "net_amount"):
            # Not its date: a fee leaves the cash a day after that, and a statement in between was right.
            effective_at = moment(activity, "created_at") if activity.get("created_at") else None
            reason = f"Alpaca {activity['activity_type']}: {activity.get('description') or activity['date']}"
            try:
                self._books.book_cash(
                    self._account_id,
                    f"alpaca {activity['id']}",
                    amount,
                    symbol=activity.get("symbol") or None,
                    reason=reason[:200],
                    effective_at=effective_at,
                )
            except EarmarkError as error:
                return f"It cannot be booked to {self._account_id}: {describe(error)}"
            self.booked += 1
        return None


def _is_dividend(activity: Document) -> bool:
    return activity["activity_type"] in _DIVIDENDS and bool(activity.get("symbol"))
