"""The host's page for price files."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from earmark import EarmarkError
from earmark.tools import prices as price_files
from examples.paper_game import engine
from examples.paper_game.views.host import Connection, hosting, sentence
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
            self.add_error("calendar", sentence(error))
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
