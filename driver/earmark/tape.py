"""Run a tape, JSON Lines with one call of `batch` on each line, in constant memory."""

import json
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TextIO

import psycopg

from earmark.client import Earmark
from earmark.errors import InvalidInput, LimitExceeded
from earmark.values import JsonText

CHUNK_LINES = 2000
LONGEST_LINE = 2 * 1024 * 1024


class Line(NamedTuple):
    """A line that is not blank. `fault` says why it cannot be sent."""

    number: int
    text: str
    fault: str | None


class LineResult(NamedTuple):
    """What became of a line, and how many characters it had."""

    number: int
    outcome: str
    detail: str | None
    size: int


def replay(earmark: Earmark, tape: TextIO, chunk_lines: int = CHUNK_LINES) -> Iterator[list[LineResult]]:
    """Run the tape in order, and yield each chunk's results. The connection must be in autocommit.

    The next chunk is read while the database works on this one.
    """
    with ThreadPoolExecutor(1) as sender:
        running: Future[list[LineResult]] | None = None
        for chunk in _chunks(_lines(tape), chunk_lines):
            finished = running.result() if running else None
            running = sender.submit(_run, earmark, chunk)
            if finished:
                yield finished
        if running:
            yield running.result()


def _lines(tape: TextIO) -> Iterator[Line]:
    for number, text in enumerate(iter(lambda: tape.readline(LONGEST_LINE), ""), start=1):
        if len(text) == LONGEST_LINE and not text.endswith("\n"):
            while text and not text.endswith("\n"):
                text = tape.readline(LONGEST_LINE)
            yield Line(number, "", f"longer than {LONGEST_LINE:,} characters")
        elif call := text.strip().lstrip("\ufeff"):  # Files that were joined have a BOM in the middle.
            yield Line(number, call, _fault(call))


def _fault(text: str) -> str | None:
    """Check a line's form only. It is sent as it was written, so its numbers stay exact."""
    try:
        text.encode()
        call = _DECODER.decode(text)
    except UnicodeError:
        return "not UTF-8 text: save the file as UTF-8"
    except json.JSONDecodeError as error:
        return f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    except ValueError as error:
        return str(error)
    except RecursionError:
        return "nested too deeply"
    return None if isinstance(call, dict) else 'not a JSON object such as {"call": "deposit", ...}'


def _refuse_constant(name: str) -> None:
    raise ValueError(f"not JSON: {name} is no number")


_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_refuse_constant)


def _chunks(lines: Iterator[Line], chunk_lines: int) -> Iterator[list[Line]]:
    chunk: list[Line] = []
    size = 0
    for line in lines:
        chunk.append(line)
        size += len(line.text)
        if len(chunk) >= chunk_lines or size >= LONGEST_LINE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _run(earmark: Earmark, chunk: list[Line]) -> list[LineResult]:
    unsent = [LineResult(line.number, "error", line.fault, len(line.text)) for line in chunk if line.fault]
    return sorted(unsent + _send(earmark, [line for line in chunk if not line.fault]))


def _send(earmark: Earmark, lines: list[Line]) -> list[LineResult]:
    if not lines:
        return []
    try:
        results = earmark.batch(JsonText(f"[{','.join(line.text for line in lines)}]"))
    except (InvalidInput, LimitExceeded, psycopg.DataError) as error:
        # Some JSON is no jsonb (\u0000, 1e999999), and spoils its whole batch. Halving finds the line.
        if len(lines) == 1:
            return [LineResult(lines[0].number, "error", " ".join(str(error).split()), len(lines[0].text))]
        return _send(earmark, lines[: len(lines) // 2]) + _send(earmark, lines[len(lines) // 2 :])
    return [
        LineResult(line.number, result.outcome, result.detail, len(line.text))
        for line, result in zip(lines, results, strict=True)
    ]
