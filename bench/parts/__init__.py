"""What can be measured. A part gives the trials of one round, by name."""

from bench.parts import backlog, costs, fills, orders, sagas, size, tape

# In the order of a run. `size` reads the whole cluster's WAL, so it goes before there is other work.
PARTS = {
    "size": size.trials,
    "costs": costs.trials,
    "orders": orders.trials,
    "fills": fills.trials,
    "sagas": sagas.trials,
    "tape": tape.trials,
    "backlog": backlog.trials,
}
