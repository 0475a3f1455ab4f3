"""The host's page for splits and dividends."""

from datetime import UTC, date, datetime, time

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from earmark import Earmark, EarmarkError, IdConflict
from examples.paper_game import companies, engine
from examples.paper_game.fields import Figure, Token
from examples.paper_game.views.host import Connection, hosting, sentence
from examples.paper_game.views.screens import page_of

_SESSION = """
select (select s.opens_at from earmark.sessions as s where s.calendar = i.calendar and s.day = %s)
from earmark.instruments as i where i.symbol = %s and i.calendar is not null
"""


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
                form.add_error(None, sentence(error))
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
        messages.warning(request, sentence(error))
    return redirect("host_actions")
