"""Form fields that several forms use."""

from decimal import Decimal
from typing import Any
from uuid import uuid4

from django import forms


def new_token() -> str:
    return uuid4().hex


class Token(forms.RegexField):
    """An id that is made when a form is shown, so that sending the form twice does its work once."""

    def __init__(self) -> None:
        super().__init__(r"^[0-9a-f]{32}\Z", initial=new_token, widget=forms.HiddenInput)


class Figure(forms.DecimalField):
    """A number above 0, typed as text, so that the browser neither rounds it nor scrolls it."""

    def __init__(self, *, decimals: int = 6, **options: Any) -> None:
        too_large = "That is too large."
        super().__init__(
            min_value=Decimal(10) ** -decimals,
            max_digits=10 + decimals,
            decimal_places=decimals,
            widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off"}),
            error_messages={
                "required": "Enter a number.",
                "invalid": "Use only digits and a point, as in 1250.50.",
                "min_value": "Enter a number above 0.",
                "max_digits": too_large,
                "max_whole_digits": too_large,
                "max_decimal_places": "Use at most %(max)s decimals.",
            },
            **options,
        )


class Choice(forms.ChoiceField):
    """Radio buttons, with the first one chosen."""

    def __init__(self, label: str, **choices: str) -> None:
        first = next(iter(choices))
        super().__init__(label=label, choices=choices, initial=first, widget=forms.RadioSelect)
