"""DBOS: a workflow is called directly, with no queue, and its writes are transactions of a datasource."""

from functools import partial
from urllib.parse import urlencode

from dbos import DBOS, SetWorkflowID, SQLAlchemyDatasource  # type: ignore[import-not-found, unused-ignore]
from psycopg.conninfo import conninfo_to_dict

from bench.clients.application import STEPS
from bench.clients.loop import Job, Order
from bench.workload import SAGA_STEPS


def main(job: Job) -> None:
    to = conninfo_to_dict(job.dsn)
    socket = urlencode({"host": to["host"], "port": to["port"]})
    url = f"postgresql+psycopg://{to['user']}@/{to['dbname']}?{socket}"
    # This version has no admin server, and reports to nobody without an endpoint or a key.
    DBOS(
        config={
            "name": "bench",
            "system_database_url": url,
            "executor_id": str(job.first_id),
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    source = SQLAlchemyDatasource.create(url)

    def write(place: int, order: Order) -> None:
        STEPS[place](source.sql_session().connection().connection.driver_connection, order)

    def nothing(order: Order) -> None:
        pass

    if job.work == "orders":
        # The statements lock what they need, so they are spared the default, SERIALIZABLE.
        transaction = source.transaction(isolation_level="READ COMMITTED")(write)
        steps = [partial(transaction, place) for place in range(len(STEPS))]
    else:
        steps = [DBOS.step(name=name)(nothing) for name in SAGA_STEPS]

    def all_steps(order: Order) -> None:
        for step in steps:
            step(order)

    workflow = DBOS.workflow()(all_steps)

    def run(order: Order) -> None:
        with SetWorkflowID(order.order_id):
            workflow(order)

    DBOS.launch()
    job.one_by_one(run)
    DBOS.destroy()


if __name__ == "__main__":
    main(Job.given())
