"""The host's pages for price files, splits and dividends."""

from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from earmark import Earmark, EarmarkError, IdConflict
from earmark.tools import prices as price_files
from examples.paper_game import companies, engine
from examples.paper_game.fields import Figure, Token
from examples.paper_game.views.host import Connection, hosting
from examples.paper_game.views.screens import page_of, posted

MOST_NOTES = 20

# The reader's hints name the options of `earmark prices`. These are the same options here.
_OPTIONS = {
    "--symbol": ("symbol", "Type the symbol here."),
    "--day-first": ("day_first", "Choose which comes first."),
    "--decimal-comma": ("decimal_comma", "Choose how its numbers are written."),
}
_USUAL_EXCHANGE = """
select calendar from earmark.instruments where calendar ~ '^[A-Z]'
group by 1 order by count(*) desc, 1 limit 1
"""
_SESSION = """
select (select s.opens_at from earmark.sessions as s where s.calendar = i.calendar and s.day = %s)
from earmark.instruments as i where i.symbol = %s and i.calendar is not null
"""


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _Files(forms.FileField):
    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, each) for each in data or [None]]


def _either(label: str, yes: str, no: str) -> forms.NullBooleanField:
    choices = [("", "As the file shows"), ("true", yes), ("false", no)]
    return forms.NullBooleanField(label=label, required=False, widget=forms.Select(choices=choices))


class Upload(forms.Form):
    closes = _Files(
        label="Files",
        help_text="Daily closes as CSV, from Yahoo, Nasdaq.com, Stooq or a spreadsheet.",
        error_messages={"required": "Choose a file.", "empty": "That file is empty."},
    )
    symbol = forms.CharField(required=False, max_length=128, help_text="Only if the file names none.")
    calendar = forms.CharField(
        label="Exchange",
        initial="XNYS",
        required=False,
        max_length=128,
        help_text="XNYS is New York, XLON London and XETR Frankfurt. Orders follow its hours."
        " A season that fills at the next price needs one.",
    )
    day_first = _either("Dates", "Day first: 31/12/2025", "Month first: 12/31/2025")
    decimal_comma = _either("Numbers", "Decimal comma: 1.052,10", "Decimal point: 1,052.10")

    def load(self, conn: Connection, notes: list[str]) -> list[price_files.Loaded] | None:
        """Load all the files or none. With none, the form has the reason."""
        # Here, because it brings pandas, which takes seconds to load and which no player's page needs.
        from earmark.tools.calendars import exchange_named, sessions_of, store_sessions

        asked = self.cleaned_data
        try:
            calendar = exchange_named(asked["calendar"]) if asked["calendar"] else None
        except EarmarkError as error:
            self.add_error("calendar", _sentence(error))
            return None
        options = price_files.Options(
            symbol=asked["symbol"] or None,
            calendar=calendar,
            day_first=asked["day_first"],
            decimal_comma=asked["decimal_comma"],
        )
        files = [price_files.PriceFile(each.name, each.file) for each in asked["closes"]]
        try:
            with conn.transaction():
                if calendar:
                    store_sessions(conn, calendar, sessions_of(calendar))
                return price_files.load(conn, files, options, passed_over=notes.append)
        except EarmarkError as error:
            named = (_OPTIONS[option] for option in _OPTIONS if option in (error.hint or ""))
            field, advice = next(named, ("closes", error.hint or ""))
            self.add_error(
                field, f"Nothing was loaded: {error.message}. {advice} Then choose the file again."
            )
            return None


class Action(forms.Form):
    """What a split and a dividend share."""

    token = Token()
    symbol = forms.CharField(max_length=128, error_messages={"required": "Enter a symbol."})
    day = forms.DateField(
        label="First day (the ex-date)",
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text="Leave it empty for this moment.",
    )

    def clean_symbol(self) -> str:
        symbol: str = self.cleaned_data["symbol"].upper()
        if not engine.rows("select from earmark.prices where symbol = %s", symbol):
            raise forms.ValidationError(f"The market has no {symbol}.")
        return symbol

    def clean_day(self) -> datetime:
        """An action takes effect when its day's session opens."""
        day: date | None = self.cleaned_data["day"]
        if day is None:
            return engine.site().clock()
        for session in engine.rows(_SESSION, day, self.cleaned_data.get("symbol")):
            opens_at: datetime | None = session["opens_at"]
            if opens_at is None:
                raise forms.ValidationError("Its exchange has no session on that day.")
            return opens_at
        return datetime.combine(day, time(), UTC)

    def record(self, earmark: Earmark) -> None:
        raise NotImplementedError


class Split(Action):
    prefix = "split"
    new_shares = Figure(initial=2)
    old_shares = Figure(label="For old shares", initial=1)

    def clean_day(self) -> datetime:
        at = super().clean_day()
        if self.cleaned_data["day"] and _would_rewrite_prices(self.cleaned_data.get("symbol", ""), at):
            raise forms.ValidationError("It has traded unsplit since then. Pick a later day, or none.")
        return at

    def record(self, earmark: Earmark) -> None:
        asked = self.cleaned_data
        terms = asked["day"], asked["new_shares"], asked["old_shares"]
        earmark.record_split(asked["token"], asked["symbol"], *terms)


class Dividend(Action):
    prefix = "dividend"
    amount = Figure(label="Cash for each share")

    def record(self, earmark: Earmark) -> None:
        asked = self.cleaned_data
        earmark.record_dividend(asked["token"], asked["symbol"], asked["day"], asked["amount"])


def _would_rewrite_prices(symbol: str, split_at: datetime) -> bool:
    """A made-up price follows the splits as recorded, so players have traded on the past as it stands."""
    return symbol in companies.names() and split_at <= engine.site().clock()


def _sentence(error: EarmarkError) -> str:
    return f"{capfirst(error.message)}."


@hosting
def prices(request: HttpRequest, conn: Connection) -> HttpResponse:
    form = Upload(
        posted(request), request.FILES or None, initial=next(iter(engine.rows(_USUAL_EXCHANGE)), {})
    )
    notes: list[str] = []
    loaded = form.load(conn, notes) if form.is_valid() else None
    if loaded is not None:  # The next file is probably of another symbol.
        form = Upload(initial={"calendar": form.cleaned_data["calendar"]})
    context = {
        "form": form,
        "loaded": loaded,
        "notes": notes[:MOST_NOTES],
        "more_notes": len(notes[MOST_NOTES:]),
        "page": page_of(request, "select *, earmark.clock() from earmark.prices order by fresh, symbol"),
    }
    return render(request, "host/prices.html", context)


@hosting
def actions(request: HttpRequest, conn: Connection) -> HttpResponse:
    split, dividend = (
        kind(request.POST if f"{kind.prefix}-token" in request.POST else None) for kind in (Split, Dividend)
    )
    for form in (split, dividend):
        if form.is_valid():
            try:
                form.record(Earmark(conn))
                messages.success(request, f"The {form.prefix} of {form.cleaned_data['symbol']} is recorded.")
            except IdConflict:
                messages.warning(request, "That form had been sent before. The list has what it recorded.")
            except EarmarkError as error:
                form.add_error(None, _sentence(error))
                continue
            return redirect("host_actions")
    page = page_of(request, "select * from earmark.corporate_actions order by recorded_at desc")
    return render(request, "host/actions.html", {"split": split, "dividend": dividend, "page": page})


@require_POST
@hosting
def void(request: HttpRequest, conn: Connection) -> HttpResponse:
    action_id = request.POST.get("action_id", "")
    for each in Earmark(conn).corporate_actions():
        is_this_split = (each.action_id, each.kind) == (action_id, "split")
        if is_this_split and _would_rewrite_prices(each.symbol, each.effective_at):
            messages.warning(request, f"{each.symbol} has traded since. Record the opposite split instead.")
            return redirect("host_actions")
    try:
        action = Earmark(conn).void_action(action_id, f"Voided by {request.user}")
        messages.success(request, f"The {action.kind} of {action.symbol} is undone.")
    except EarmarkError as error:
        messages.warning(request, _sentence(error))
    return redirect("host_actions")
