"""What can be measured. A part gives the trials of one round, by name."""

from bench.parts import (
    backlog,
    batches,
    corporate,
    costs,
    fills,
    gather,
    growth,
    idle,
    instructions,
    long_saga,
    markets,
    nodes,
    orders,
    price_files,
    sagas,
    size,
    stalls,
    tape,
)

# In the order of a run. The first two read the whole cluster's WAL, so they go before there is other work.
PARTS = {
    "long_saga": long_saga.trials,
    "size": size.trials,
    "instructions": instructions.trials,
    "nodes": nodes.trials,
    "growth": growth.trials,
    "batches": batches.trials,
    "gather": gather.trials,
    "costs": costs.trials,
    "orders": orders.trials,
    "fills": fills.trials,
    "sagas": sagas.trials,
    "tape": tape.trials,
    "backlog": backlog.trials,
    "stalls": stalls.trials,
    "corporate": corporate.trials,
    "markets": markets.trials,
    "idle": idle.trials,
    "price_files": price_files.trials,
}
NEED_HISTORY = {"costs", "orders", "fills", "sagas", "tape", "backlog"}
