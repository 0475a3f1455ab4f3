"""Workers that are given a router."""

import threading
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import psycopg
import pytest

from earmark import Earmark, NotFound, WrongState
from earmark.schema.cluster.split import split
from earmark.worker import Handler, Worker
from earmark.worker.services import Participant
from earmark.worker.venue import Accepted, Fill, VenueHandler
from nodes import clients
from nodes.clients import down, keys_on, on_node
from sagas.running import running
from waiting import wait_until

slow = pytest.mark.slow

two, router = clients.two, clients.router


def completed(earmark, name, business_ids):
    return all(earmark.saga(name, each).state == "completed" for each in business_ids)


@slow
def test_a_participant_works_in_the_transaction_of_its_sagas_node(two, router):
    participant = Participant()
    participant.on("do")(
        lambda step: step.connection.execute("insert into done values (%s)", [step.business_id]) and None
    )
    router.create_channel("local", "participant")
    router.define_saga("local", [{"name": "do", "channel": "local"}])
    names = [keys_on(router, node, "order", 3) for node in (0, 1)]
    for node in (0, 1):
        on_node(two, node, "create table done (name text)")
        for name in names[node]:
            router.start_saga("local", name)
    worker = Worker("local", participant.handler())
    with running(two.dsn, worker):
        wait_until(lambda: completed(router, "local", names[0] + names[1]))
    assert [on_node(two, node, "select name from done order by 1") for node in (0, 1)] == list(
        map(sorted, names)
    )
    assert worker.counters["handled"] == 6


@slow
def test_a_participant_serves_one_node_while_the_other_is_down_from_the_start(two, router):
    participant = Participant(external=True)
    participant.on("do")(lambda step: None)
    router.create_channel("outside", "participant")
    router.define_saga("outside", [{"name": "do", "channel": "outside"}])
    [first], [second] = (keys_on(router, node, "order") for node in (0, 1))
    for name in (first, second):
        router.start_saga("outside", name)
    two.set_reachable(0, False)
    with running(two.dsn, Worker("outside", participant.handler())):
        try:
            wait_until(lambda: completed(router, "outside", [second]))
        finally:
            two.set_reachable(0, True)
        wait_until(
            lambda: on_node(two, 0, "select state from earmark.sagas where name = 'outside'") == ["completed"]
        )


@slow
def test_a_handler_that_the_nodes_share_stays_on_one_thread_and_is_closed_once(two, router):
    class Shared(Handler):
        def __init__(self):
            self.threads, self.keys, self.closed = set(), set(), 0

        def handle(self, message, shift):
            self.threads.add(threading.current_thread())
            self.keys.add(message.key)
            shift.earmark.ack_message(message.message_id)

        def close(self):
            self.closed += 1

    router.create_channel("news", "subscriber", ["news"])
    keys = {key for node in (0, 1) for key in keys_on(router, node, "key", 2)}
    for key in keys:
        router.publish_event("news", key, "e")
    handler = Shared()
    with running(two.dsn, Worker("news", handler)):
        wait_until(lambda: handler.keys == keys)
    assert (len(handler.threads), handler.closed) == (1, 1)


@slow
def test_what_ends_a_single_worker_ends_all_of_a_routers(two):
    with pytest.raises(NotFound, match="nowhere"):
        Worker("nowhere", Participant().handler()).run(two.dsn)


@slow
def test_one_pass_of_a_participant_is_refused_on_the_router(router):
    with pytest.raises(WrongState, match="a node's connection"):
        Worker("local", Participant().handler()).step(router.connection)


class Exchange:
    """Tells each fill once, by its own id for the order, and only when the test lets it."""

    def __init__(self):
        self.sent, self.untold, self.is_open = Counter(), [], threading.Event()

    def send(self, command):
        self.sent[command.ref] += 1
        self.untold.append(Fill(f"x{command.ref}", command.ref, Decimal(1), Decimal(10), datetime.now(UTC)))
        return [Accepted(command.ref, f"x{command.ref}")]

    def look_up(self, command):
        return [Accepted(command.ref, f"x{command.ref}")] if command.ref in self.sent else None

    def poll(self):
        while self.untold and self.is_open.is_set():
            yield self.untold.pop(0)


def spent(two, node, account_id):
    return on_node(two, node, f"select spent from earmark.accounts where account_id = '{account_id}'")[0]


def open_accounts(router, channel):
    router.create_channel(channel, "venue")
    accounts = [keys_on(router, node, channel)[0] for node in (0, 1)]
    for account_id in accounts:
        router.open_account(account_id, 100_000, channel)
    return accounts


@pytest.mark.parametrize("lost", [0, pytest.param(1, marks=slow)])
def test_fills_for_a_node_that_is_down_outlive_their_worker_and_hold_up_no_other(two, router, lost):
    channel, exchange, kept = f"exchange {lost}", Exchange(), 1 - lost
    accounts = open_accounts(router, channel)
    for account_id in accounts:
        for number in range(3):
            router.place_order(account_id, f"o{number}", "XYZ", "buy", 1, 10)
    with running(two.dsn, Worker(channel, VenueHandler(exchange))):
        wait_until(lambda: all(order.venue_order_id for each in accounts for order in router.orders(each)))
    with down(two, lost), running(two.dsn, Worker(channel, VenueHandler(exchange))):
        exchange.is_open.set()
        router.place_order(accounts[kept], "meanwhile", "XYZ", "buy", 1, 10)
        wait_until(lambda: spent(two, kept, accounts[kept]) == 40)
        errors = wait_until(lambda: on_node(two, kept, "select error from earmark.deferred_reports"))
        assert len(errors) == 3 and all(f"node {lost} cannot be reached" in error for error in errors)
    with running(two.dsn, Worker(channel, VenueHandler(exchange))):
        wait_until(lambda: spent(two, lost, accounts[lost]) == 30)
        wait_until(lambda: not on_node(two, kept, "select error from earmark.deferred_reports"))
    assert [
        on_node(two, node, "select kind from earmark.incidents where resolved_at is null") for node in (0, 1)
    ] == [[], []]


@pytest.mark.parametrize("node", [0, 1])
def test_a_venue_id_that_is_used_again_means_the_order_that_got_it_last(two, router, node):
    channel, found = f"thrifty {node}", []
    accounts = open_accounts(router, channel)
    placed_first, done = accounts[node], accounts[1 - node]
    for account_id in placed_first, done:
        router.place_order(account_id, "o", "XYZ", "buy", 1, 10)
    router.report_accepted(done, "o", "7")
    router.report_fill(done, "o", "yesterday", 1, 10, router.clock())
    router.report_accepted(placed_first, "o", "7")

    class Thrifty(Exchange):
        def start(self, books):
            self.books = books

        def poll(self):
            if not found:
                found.append(self.books.find("7").account_id)
                yield Fill("7", "today", Decimal(1), Decimal(10), datetime.now(UTC))

    with running(two.dsn, Worker(channel, VenueHandler(Thrifty()))):
        wait_until(lambda: spent(two, node, placed_first) or router.order(done, "o").needs_attention)
    assert spent(two, node, placed_first) == 10
    assert found == [router.find_order(channel, "7").account_id] == [placed_first]


@slow
def test_with_a_node_killed_under_load_every_order_is_sent_once_and_booked_once(make_nodes, request):
    two = make_nodes(2, own_servers=True)
    router = Earmark(psycopg.connect(two.dsn, autocommit=True))
    request.addfinalizer(router.connection.close)
    exchange, stop = Exchange(), threading.Event()
    accounts = open_accounts(router, "busy")
    placed, refused = Counter(), Counter()

    def trade(account_id):
        with psycopg.connect(two.dsn, autocommit=True) as conn:
            while not stop.wait(0.02):
                try:
                    Earmark(conn).place_order(account_id, f"o{placed[account_id]}", "XYZ", "buy", 1, 10)
                    placed[account_id] += 1
                except psycopg.errors.ConnectionFailure:
                    refused[account_id] += 1

    def goes_on(node):
        before = spent(two, node, accounts[node])
        wait_until(lambda: spent(two, node, accounts[node]) >= before + 200)

    exchange.is_open.set()
    traders = [threading.Thread(target=trade, args=[each]) for each in accounts]
    with running(two.dsn, Worker("busy", VenueHandler(exchange), lease=timedelta(seconds=5))):
        try:
            for trader in traders:
                trader.start()
            goes_on(1)
            two.servers[1].crash()
            goes_on(0)
            two.servers[1].start()
            goes_on(1)
        finally:
            stop.set()
        for trader in traders:
            trader.join()
        wait_until(
            lambda: all(spent(two, node, each) == 10 * placed[each] for node, each in enumerate(accounts))
        )
    assert (list(refused), Counter(exchange.sent.values())) == ([accounts[1]], {1: placed.total()})
    assert router.check_invariants() == []


@slow
def test_workers_that_run_through_a_split_serve_the_new_node_too(make_nodes):
    rig, exchange, participant = make_nodes(1), Exchange(), Participant()
    participant.on("do")(lambda step: None)
    names = [f"owner {number}" for number in range(8)]
    with psycopg.connect(rig.dsn, autocommit=True) as conn:
        router = Earmark(conn)
        router.create_channel("exchange", "venue")
        router.create_channel("p", "participant")
        router.define_saga("s", [{"name": "go", "signal": True}, {"name": "do", "channel": "p"}])
        for name in names:
            router.open_account(name, 100, "exchange")
            router.place_order(name, "o1", "XYZ", "buy", 1, 10)
            router.start_saga("s", name)
        with running(rig.dsn, Worker("exchange", VenueHandler(exchange)), Worker("p", participant.handler())):
            wait_until(lambda: all(router.order(name, "o1").venue_order_id for name in names))
            split(rig.admin_dsn, [rig.new_database()], progress=lambda *_: exchange.is_open.set())
            for name in names:
                router.signal_saga("s", name, "go", "now")
            wait_until(
                lambda: completed(router, "s", names) and all(router.account(each).spent for each in names)
            )
        assert {router.node_of(name) for name in names} == {0, 1}
        assert ([router.account(name).spent for name in names], router.unreadable_reports()) == ([10] * 8, [])
        assert router.check_invariants() == []
