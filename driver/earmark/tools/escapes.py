"""Shows the characters in stored text that could drive a terminal."""

import unicodedata

# Controls, format characters (the bidirectional overrides among them), surrogates and line separators.
_UNSAFE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def escaped(value: object) -> str:
    """The value as text, with each such character as its escape. None is empty."""
    text = "" if value is None else str(value)
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _UNSAFE else char for char in text)
