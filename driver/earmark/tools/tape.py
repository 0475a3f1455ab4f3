"""Run a tape, JSON Lines with one call of `batch` on each line, in constant memory."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TextIO

import psycopg

from earmark.client import Earmark
from earmark.client.values import JsonText, from_json
from earmark.errors import EarmarkError, InvalidInput, LimitExceeded
from earmark.tools.controls import CONTROLS, require_movable_clock, run_control

CHUNK_LINES = 2000
LONGEST_LINE = 2 * 1024 * 1024


class Line(NamedTuple):
    """A line that is not blank. `fault` says why it cannot be sent."""

    number: int
    text: str
    fault: str | None
    is_control: bool = False
    account_id: str | None = None


class LineResult(NamedTuple):
    """What became of a line, and how many characters it had."""

    number: int
    outcome: str
    detail: str | None
    size: int


class _Progress(NamedTuple):
    """How far a job got with its share of a chunk. `fault` is the server's, and left lines `undone`."""

    results: list[LineResult]
    undone: Sequence[int] = ()
    fault: Exception | None = None


def replay(
    earmark: Earmark,
    tape: TextIO,
    chunk_lines: int = CHUNK_LINES,
    *,
    control: bool = False,
    others: Sequence[Earmark] = (),
) -> Iterator[list[LineResult]]:
    """Run the tape in order, and yield each chunk's results. The connection must be in autocommit.

    The next chunk is read while the database works on this one. Control lines, which move the clock,
    are errors unless `control` is true, and that needs a database with `allow_set_clock` on.
    `others` are more connections to the same database, among which a chunk's accounts are shared out.

    A fault of the server, such as a full disk, ends the run: what has run is yielded, no later chunk starts,
    and the error is raised with a note that says how far the tape got.
    """
    if control:
        require_movable_clock(earmark)
    connections = [earmark, *others]
    with ThreadPoolExecutor(len(connections)) as senders:
        running: list[Future[_Progress]] = []
        for chunk in _chunks(_lines(tape, control), chunk_lines):
            shares = _shared_out(chunk, len(connections))
            finished = [job.result() for job in running]
            if not any(job.fault for job in finished):
                running = [senders.submit(_run, *job) for job in zip(connections, shares, strict=True)]
            yield from _results(finished)
        yield from _results([job.result() for job in running])


def _results(jobs: list[_Progress]) -> Iterator[list[LineResult]]:
    if results := sorted(result for job in jobs for result in job.results):
        yield results
    for job in jobs:
        if job.fault:
            first = min(number for other in jobs for number in other.undone)
            job.fault.add_note(
                f"Stopped at line {first}: all lines before it have run, and some after it may have. "
                "Mend the cause, and run the tape again from the top."
            )
            raise job.fault


def _shared_out(chunk: list[Line], jobs: int) -> list[list[Line]]:
    """Give each account's lines to one job. A chunk with a price or a control line stays whole."""
    shares: list[list[Line]] = [[] for _ in range(jobs)]
    if any(line.account_id is None and not line.fault for line in chunk):
        return [chunk, *shares[1:]]
    loads = [0] * jobs
    job_of = {}
    for account_id, count in Counter(line.account_id for line in chunk).most_common():
        job_of[account_id] = loads.index(min(loads))
        loads[job_of[account_id]] += count
    for line in chunk:
        shares[job_of[line.account_id]].append(line)
    return shares


def _lines(tape: TextIO, control: bool) -> Iterator[Line]:
    for number, text in enumerate(iter(lambda: tape.readline(LONGEST_LINE), ""), start=1):
        if len(text) == LONGEST_LINE and not text.endswith("\n"):
            while text and not text.endswith("\n"):
                text = tape.readline(LONGEST_LINE)
            yield Line(number, "", f"longer than {LONGEST_LINE:,} characters")
        elif call := text.strip().lstrip("\ufeff"):  # Files that were joined have a BOM in the middle.
            yield _checked(number, call, control)


def _checked(number: int, text: str, control: bool) -> Line:
    """Check a line's form only. It is sent as it was written, so its numbers stay exact."""
    if "\0" in text:
        return Line(number, text, "has a NUL byte: save the file as UTF-8 text")
    try:
        text.encode()
        call = _DECODER.decode(text)
    except UnicodeError:
        return Line(number, text, "not UTF-8 text: save the file as UTF-8")
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        return Line(number, text, f"not JSON: {cause}. Each line must be one whole call")
    except ValueError as error:
        return Line(number, text, str(error))
    except RecursionError:
        return Line(number, text, "nested too deeply")
    if not isinstance(call, dict):
        return Line(number, text, 'not a JSON object such as {"call": "deposit", ...}')
    is_control = isinstance(name := call.get("call"), str) and name in CONTROLS
    if is_control and not control:
        return Line(number, text, f"{name} is a control line, which runs only with --control or --scratch")
    account_id = call.get("account_id")
    if is_control or not isinstance(account_id, str):
        account_id = None
    return Line(number, text, None, is_control, account_id)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"not JSON: {name} is no number")


def _refuse_repeated_key(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """The server would keep the last value, and say nothing."""
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'has the key "{key[:130]}" more than once: keep one')
    return members


# Numbers stay unread, and pass for no string.
_DECODER = json.JSONDecoder(
    parse_int=str.encode,
    parse_float=str.encode,
    parse_constant=_refuse_constant,
    object_pairs_hook=_refuse_repeated_key,
)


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


def _run(earmark: Earmark, chunk: list[Line]) -> _Progress:
    results = [LineResult(line.number, "error", line.fault, len(line.text)) for line in chunk if line.fault]
    sound = (line for line in chunk if not line.fault)
    try:
        for is_control, group in itertools.groupby(sound, lambda line: line.is_control):
            lines = list(group)
            for result in (
                (_control(earmark, line) for line in lines) if is_control else _send(earmark, lines)
            ):
                results.append(result)
    except (EarmarkError, psycopg.Error) as fault:
        done = {result.number for result in results}
        return _Progress(results, [line.number for line in chunk if line.number not in done], fault)
    return _Progress(results)


def _control(earmark: Earmark, line: Line) -> LineResult:
    try:
        run_control(earmark, from_json(line.text))
    except (psycopg.OperationalError, psycopg.InternalError):
        raise
    except (EarmarkError, psycopg.DatabaseError) as error:
        return LineResult(line.number, "error", " ".join(str(error).split()), len(line.text))
    return LineResult(line.number, "ok", None, len(line.text))


def _send(earmark: Earmark, lines: list[Line]) -> Iterator[LineResult]:
    try:
        results = earmark.batch(JsonText(f"[{','.join(line.text for line in lines)}]"))
    except (InvalidInput, LimitExceeded, psycopg.DataError) as error:
        # Some JSON is no jsonb (\u0000, 1e999999), and spoils its whole batch. Halving finds the line.
        if len(lines) == 1:
            yield LineResult(lines[0].number, "error", " ".join(str(error).split()), len(lines[0].text))
        else:
            yield from _send(earmark, lines[: len(lines) // 2])
            yield from _send(earmark, lines[len(lines) // 2 :])
        return
    for line, result in zip(lines, results, strict=True):
        yield LineResult(line.number, result.outcome, result.detail, len(line.text))
