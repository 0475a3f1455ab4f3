"""Where Alpaca is, and the keys to it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from urllib.parse import urlsplit

from alpaca.common.enums import BaseURL

PAPER_URL: str = BaseURL.TRADING_PAPER.value
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Alpaca's API documentation uses the first name of each pair, and its newer tools the second.
_KEY_ID = ("APCA_API_KEY_ID", "ALPACA_API_KEY")
_SECRET_KEY = ("APCA_API_SECRET_KEY", "ALPACA_SECRET_KEY")


@dataclass(frozen=True)
class Settings:
    """No message here shows a value, because a key may have been put in the wrong variable."""

    key_id: str = field(repr=False)
    secret_key: str = field(repr=False)
    base_url: str = PAPER_URL
    backfill_seconds: float = 15
    timeout_seconds: float = 10
    requests_per_minute: int = 200
    balances_minutes: int = 0  # How often the balances are reported. 0 is never.
    cash_account: str | None = None  # The account that gets the fees and income, from the day `cash_since`.
    cash_since: date | None = None

    def __post_init__(self) -> None:
        for names, key in ((_KEY_ID, self.key_id), (_SECRET_KEY, self.secret_key)):
            if not key:
                raise ValueError(f"{names[0]} (or {names[1]}) is not set")
            # The HTTP library would refuse such a header too, but with the value in its message.
            if not re.fullmatch(r"[!-~]+", key):
                raise ValueError(f"{names[0]} has a space, a control character or a letter outside ASCII")
        url = urlsplit(self.base_url)
        if not url.hostname or url.path or url.query or url.fragment or "@" in url.netloc:
            raise ValueError(f"APCA_API_BASE_URL must be a scheme and a host, such as {PAPER_URL}")
        if url.scheme != "https" and not (url.scheme == "http" and url.hostname in _LOOPBACK):
            raise ValueError("APCA_API_BASE_URL must start with https://, or the keys would travel in clear")
        if self.requests_per_minute < 20:
            raise ValueError("EARMARK_ALPACA_REQUESTS_PER_MINUTE must be at least 20")
        if bool(self.cash_account) != bool(self.cash_since):
            raise ValueError(
                "EARMARK_ALPACA_CASH_ACCOUNT and EARMARK_ALPACA_CASH_SINCE go together. The second is the "
                "first day whose fees and income are not in the books yet"
            )

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        """Paper trading, unless APCA_API_BASE_URL names another host."""

        def read(*names: str) -> str:
            return next((value for name in names if (value := environment.get(name, "").strip())), "")

        def whole_number(name: str, default: int) -> int:
            if not (text := read(name) or str(default)).isdecimal():
                raise ValueError(f"{name} must be a whole number")
            return int(text)

        try:
            since = date.fromisoformat(text) if (text := read("EARMARK_ALPACA_CASH_SINCE")) else None
        except ValueError:
            raise ValueError("EARMARK_ALPACA_CASH_SINCE must be a day such as 2025-04-01") from None
        # Alpaca's dashboard shows the address with the version, which the SDK adds by itself.
        base_url = read("APCA_API_BASE_URL").rstrip("/").removesuffix("/v2") or PAPER_URL
        return cls(
            read(*_KEY_ID),
            read(*_SECRET_KEY),
            base_url,
            requests_per_minute=whole_number("EARMARK_ALPACA_REQUESTS_PER_MINUTE", cls.requests_per_minute),
            balances_minutes=whole_number("EARMARK_ALPACA_BALANCES_MINUTES", cls.balances_minutes),
            cash_account=read("EARMARK_ALPACA_CASH_ACCOUNT") or None,
            cash_since=since,
        )

    @property
    def stream_url(self) -> str:
        return "ws" + self.base_url[len("http") :] + "/stream"

    def redact(self, text: str) -> str:
        """The text without the keys, in case a proxy or an error page repeats them."""
        return text.replace(self.secret_key, "[secret key]").replace(self.key_id, "[key id]")
