"""The demo, in acts. Each module `act_<number>_<name>` has a `TITLE` and a function `play(earmark)`."""

import importlib
import pkgutil

from earmark.client import Earmark
from earmark.tools.cli._shared import console


def play(earmark: Earmark) -> None:
    """Play every act in order on a fresh database. An act may set the clock, which is freed after it."""
    earmark.configure("allow_set_clock", "on")
    for name in sorted(module.name for module in pkgutil.iter_modules(__path__, f"{__name__}.")):
        if ".act_" in name:
            act = importlib.import_module(name)
            if getattr(act, "NEEDS_ROUTER", False) and not earmark.is_router():
                continue
            console.rule(act.TITLE)
            act.play(earmark)
            console.print()
            earmark.set_clock(None)
