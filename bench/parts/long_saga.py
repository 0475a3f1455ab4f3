"""The WAL that one saga writes, when it has many steps and their results are large."""

import secrets
from functools import partial

from bench.books import require
from bench.lab import Figures, Lab, Trials

RESULT_BYTES = 50_000
_ANSWER = """
select earmark.reply(message_id, 'succeeded', to_jsonb(%s::text)) from earmark.claim_messages('participant')
"""


def trials(lab: Lab, round_number: int) -> Trials:
    return {"small": partial(_measure, lab)} if round_number == 0 else {}


def _measure(lab: Lab) -> Figures:
    steps = [{"name": f"step {n}", "channel": "participant"} for n in range(lab.options.saga_steps)]
    with lab.books("small") as books:
        books.earmark.create_channel("participant", "participant")
        books.earmark.define_saga("long", steps)
        start = books.value("select pg_current_wal_insert_lsn()::text")
        books.earmark.start_saga("long", "one")
        for _ in steps:
            require("an answer", books.value(_ANSWER, secrets.token_hex(RESULT_BYTES // 2)), "applied")
        written = books.value("select pg_current_wal_insert_lsn() - %s::pg_lsn", start)
        books.sagas += 1
    return {"count": len(steps), "wal": float(written) / 1e6}
