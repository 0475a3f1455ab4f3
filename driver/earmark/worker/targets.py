"""Finds the venue or handler that ``earmark worker`` was asked to run."""

import importlib
import re
import sys
from pathlib import Path

from earmark import EarmarkError
from earmark.worker.handlers import Handler
from earmark.worker.venue import Venue

# A short name is the module `earmark.worker.<name>`, and this attribute of it.
SHORT_NAME_ATTRIBUTE = "worker_target"
_TARGET = re.compile(r"(?P<module>\w+(\.\w+)*):(?P<attribute>\w+)|(?P<short>[a-z]\w*)")


class TargetError(EarmarkError):
    """The target cannot be run. The message says why, in words for the person who typed it."""


def load_target(target: str) -> Handler | Venue:
    """Resolve ``module:attribute`` or a short name. A class or function is called with no arguments."""
    found = _find(target)
    if isinstance(found, type) or (callable(found) and not isinstance(found, Handler | Venue)):
        try:
            found = found()
        except (TypeError, ValueError) as error:
            raise TargetError(f"cannot start {target}: {error}") from error
    if not isinstance(found, Handler | Venue):
        raise TargetError(
            f"{target} gave a {type(found).__name__}, which is neither an earmark.worker.Handler "
            "nor a venue (an object with send, look_up and poll)"
        )
    return found


def import_from_current_folder() -> None:
    """An installed command does not look there, where a user's module most often is."""
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))


def _find(target: str) -> object:
    match = _TARGET.fullmatch(target)
    if match is None:
        raise TargetError(f"the target must be module:attribute or a name such as alpaca, got {target!r}")
    name = match["module"] or f"earmark.worker.{match['short']}"
    if match["module"]:
        import_from_current_folder()
    unknown = f"there is no built-in target {target!r}; name your own as module:attribute"
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        missing = match["short"] and error.name == name
        raise TargetError(unknown if missing else f"cannot import {name}: {error}") from error
    attribute = match["attribute"] or SHORT_NAME_ATTRIBUTE
    if not hasattr(module, attribute):
        raise TargetError(unknown if match["short"] else f"module {name} has no attribute {attribute}")
    return getattr(module, attribute)
