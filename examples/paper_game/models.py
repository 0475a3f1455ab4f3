"""Who plays, and in which season. Everything about money is Earmark's."""

from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.contrib.auth.models import AbstractUser
from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils.crypto import get_random_string

from earmark import Earmark
from examples.paper_game import engine

STARTING_CASH = 100_000
FIRST_WATCHED = 8
RANK_EVERY = timedelta(seconds=5)
# An exit's order id is its ticket's, with one of these after it.
TAKE_PROFIT, STOP_LOSS = "-take-profit", "-stop-loss"


def printable(name: str) -> None:
    if not name.isprintable():
        raise ValidationError("Use only characters that can be seen.")


def new_code() -> str:
    """Leave out the characters that look alike on a blackboard."""
    return get_random_string(8, "ABCDEFGHJKMNPQRTUVWXY346789")


class User(AbstractUser):
    """A host is one with `is_staff`."""

    username = models.CharField(
        "name",
        max_length=30,
        unique=True,
        validators=[printable],
        help_text="Other players see it on the leaderboard.",
        error_messages={"unique": "Somebody has that name already. Pick another."},
    )
    REQUIRED_FIELDS = []  # noqa: RUF012


class Season(models.Model):
    """A paper venue, with its own accounts and leaderboard."""

    class FillsAt(models.TextChoices):
        NEXT_PRICE = "next_price", "The next price"
        LAST_PRICE = "last_price", "The last price"

    name = models.CharField(max_length=60, validators=[printable])
    venue = models.TextField(unique=True)
    fills_at = models.TextField(choices=FillsAt)
    starting_cash = models.DecimalField(max_digits=12, decimal_places=2)
    code = models.TextField(unique=True, default=new_code)
    needs_code = models.BooleanField(default=True)

    @classmethod
    def start(cls, operator: Earmark, venue: str, **terms: Any) -> "Season":
        """Make the venue, and have the sweep rank it. Safe to repeat, should it be cut short."""
        operator.create_paper_venue(venue, terms["fills_at"])
        operator.refresh_rankings(venue, every=RANK_EVERY)
        return cls.objects.get_or_create(venue=venue, defaults=terms)[0]

    def admit(self, user: User) -> "Player":
        """Make a user a player, once. The row and Earmark's account commit together."""
        with transaction.atomic():
            first = engine.rows("select symbol from earmark.prices order by symbol limit %s", FIRST_WATCHED)
            defaults = {
                "account_id": f"player-{uuid4().hex}",
                "watched": [row["symbol"] for row in first],
                "joined_at": engine.site().clock(),
            }
            player, _ = Player.objects.get_or_create(user=user, season=self, defaults=defaults)
            engine.site().open_account(player.account_id, self.starting_cash, self.venue)
        return player


class Player(models.Model):
    """A user in a season, and so an account."""

    user = models.ForeignKey(User, models.PROTECT)
    season = models.ForeignKey(Season, models.PROTECT)
    account_id = models.TextField(unique=True)
    watched = ArrayField(models.TextField(), default=list)
    joined_at = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["user", "season"], name="one_account_a_season"),)

    def watch(self, symbol: str, *, on: bool = True) -> None:
        with transaction.atomic():
            now = set(Player.objects.select_for_update().get(pk=self.pk).watched)
            self.watched = sorted(now | {symbol} if on else now - {symbol})
            self.save(update_fields=["watched"])
