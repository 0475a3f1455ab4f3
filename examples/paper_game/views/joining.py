"""Signing up and in, and joining a season."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import PasswordChangeView
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from examples.paper_game import passwords
from examples.paper_game.models import Player, Season, User
from examples.paper_game.templatetags.figures import money
from examples.paper_game.views.screens import posted, signed_in


def open_season() -> Season | None:
    """Return the season that a player joins without a code."""
    return Season.objects.filter(needs_code=False).order_by("id").last()


class Join(forms.Form):
    code = forms.CharField(
        label="Season code",
        required=False,
        max_length=40,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "characters"}),
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.open_season = open_season()
        self.fields["code"].help_text = (
            f"Leave it empty to join {self.open_season.name}." if self.open_season else "Your host has it."
        )

    def clean_code(self) -> Season:
        code = "".join(self.cleaned_data["code"].split()).upper()
        season = Season.objects.filter(code=code).first() if code else self.open_season
        if season is None:
            raise forms.ValidationError("No season has that code." if code else "Enter your host's code.")
        return season


class SignUp(Join, passwords.NewPassword, UserCreationForm):  # type: ignore[type-arg]
    password_fields = ("password1", "password2")

    class Meta(UserCreationForm.Meta):
        model = User

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["username"].error_messages["required"] = "Choose a name."
        self.order_fields(["username", "password1", "password2", "code"])


class ChangePassword(PasswordChangeView):
    form_class = passwords.ChangePassword
    template_name = "registration/password.html"

    def get_success_url(self) -> str:
        messages.success(self.request, "Your password is changed.")
        return reverse("start")


def start(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return render(request, "welcome.html", {"season": open_season()})
    if player := Player.objects.filter(user=request.user).order_by("id").last():
        return redirect("home", player.season_id)
    return redirect("host_seasons" if request.user.is_staff else "seasons")


def sign_up(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:  # and so has followed a host's link to another season
        return redirect(reverse("seasons", query=request.GET))
    form = SignUp(posted(request), initial={"code": request.GET.get("code")})
    if form.is_valid():
        try:
            with transaction.atomic():
                player = form.cleaned_data["code"].admit(form.save())
        except IntegrityError:
            form.add_error("username", "That name was taken just now. If that was you, sign in.")
        else:
            login(request, player.user, "django.contrib.auth.backends.ModelBackend")
            return _welcome(request, player)
    return render(request, "registration/sign_up.html", {"form": form})


@login_required
def seasons(request: HttpRequest) -> HttpResponse:
    user, form = signed_in(request), Join(posted(request), initial={"code": request.GET.get("code")})
    if form.is_valid():
        return _welcome(request, form.cleaned_data["code"].admit(user))
    if form.open_season and form.open_season.player_set.filter(user=user).exists():
        form.fields["code"].help_text = ""
    mine = Player.objects.filter(user=user).select_related("season").order_by("-id")
    return render(request, "seasons.html", {"form": form, "mine": mine})


def _welcome(request: HttpRequest, player: Player) -> HttpResponse:
    season = player.season
    messages.success(
        request, f"Welcome to {season.name}. Everyone starts with {money(season.starting_cash)}."
    )
    return redirect("home", season.id)
