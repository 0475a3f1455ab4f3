"""Each role can do what the table in calls.py says, and nothing else."""

import json

import psycopg
import pytest

from privileges.calls import (
    CALLS,
    NEED_CRON,
    READERS,
    ROLES,
    RUN_OF_FILLS,
    arguments_of,
    function_of,
    message_of,
    public_views,
    relations,
    statement,
)

DENIED = "42501"
OPERATORS_VIEWS = {"earmark.saga_payloads", "earmark.held_replies"}
FEEDS_VIEWS = {"earmark.instruments", "earmark.sessions"}
ROUTINES = """
select pronamespace::regnamespace || '.' || proname from pg_proc
where pronamespace::regnamespace::text like 'earmark%' and """
GRANTED = "exists (select from aclexplode(proacl) where grantee <> proowner)"


def names(conn, query):
    return {name for (name,) in conn.execute(query)}


def attempt(conn, role, query):
    """Return the rows, or the SQLSTATE."""
    with conn.transaction(force_rollback=True):
        conn.execute(f"set local session authorization earmark_{role}")
        try:
            return conn.execute(query).fetchall()
        except psycopg.Error as error:
            return error.sqlstate


def allowed(case):
    return {*CALLS[case][0].split(), "operator"}


def test_every_public_function_has_a_row(scene):
    public = names(scene, ROUTINES + "pronamespace = 'earmark'::regnamespace")
    paper = names(scene, ROUTINES + f"pronamespace::regnamespace::text = 'earmark_paper' and {GRANTED}")
    paper.remove("earmark_paper.stirred_since")  # A figure of the health view.
    assert public | paper == set(map(function_of, CALLS))


def test_every_role_is_tried_and_none_has_a_power_of_its_own(scene):
    powers = "rolcanlogin or rolsuper or rolcreaterole or rolcreatedb or rolbypassrls or rolreplication"
    roles = scene.execute(f"select rolname, {powers} from pg_roles where rolname like 'earmark\\_%'")
    assert dict(roles) == {f"earmark_{role}": False for role in ROLES}


@pytest.mark.parametrize("case", CALLS)
def test_a_call_works_for_its_roles_and_is_denied_to_the_others(scene, case):
    query = statement(function_of(case), arguments_of(scene, case))
    outcomes = {role: attempt(scene, role, query) for role in ROLES}
    errors = {
        role: outcome
        for role, outcome in outcomes.items()
        if isinstance(outcome, str) and not (outcome == "MK007" and case in NEED_CRON)
    }
    assert errors == {role: DENIED for role in ROLES if role not in allowed(case)}


@pytest.mark.parametrize("case", CALLS)
def test_a_batch_gives_no_role_more_than_the_single_call(scene, case):
    name = function_of(case).removeprefix("earmark.")
    batchable = (
        name.startswith("report_") and name not in ("report_unreadable", "report_balances")
    ) or name in {
        *("withdraw_shares", "record_income", "set_instrument"),
        *("open_account", "deposit", "withdraw", "charge_fee", "deposit_shares", "set_price"),
        *("place_order", "cancel_order", "amend_order", "adopt_order"),
    }
    query = statement("earmark.batch", {"calls": json.dumps([{"call": name, **arguments_of(scene, case)}])})
    for role in ROLES:
        rows = attempt(scene, role, query)
        if role not in allowed("batch"):
            assert rows == DENIED, role
            continue
        ((_, outcome, detail),) = rows
        expected = "MK001" if not batchable else None if role in allowed(case) else DENIED
        assert (detail[:5] if outcome == "error" else None) == expected, role


def test_the_views_are_for_the_roles_that_read(scene):
    for view in public_views(scene):
        outcomes = {role: attempt(scene, role, f"select * from {view}") for role in ROLES}
        errors = {role: outcome for role, outcome in outcomes.items() if isinstance(outcome, str)}
        readers = ["operator"] if view in OPERATORS_VIEWS else [*READERS.split(), "operator"]
        readers += ["feed"] if view in FEEDS_VIEWS else []
        assert errors == {role: DENIED for role in ROLES if role not in readers}, view


def test_a_sagas_input_is_in_no_view_but_an_operators(scene):
    def showing_it(role):
        rows = {view: attempt(scene, role, f"select * from {view}") for view in public_views(scene)}
        return {view for view in rows if "4111-secret" in str(rows[view])}

    assert showing_it("operator") == {"earmark.saga_payloads", "earmark.messages"}
    assert [role for role in ROLES if showing_it(role)] == ["operator"]


def test_the_only_right_on_any_relation_is_to_read_a_public_view(scene):
    rights = """
    select oid::regclass || ' ' || privilege_type
    from pg_class, aclexplode(relacl)
    where relnamespace::regnamespace::text like 'earmark%' and grantee <> relowner
    union all
    select attrelid::regclass || '.' || attname from pg_attribute
    where attacl is not null and attrelid::regclass::text like 'earmark%'
    union all
    select nspname from pg_namespace, aclexplode(nspacl)
    where nspname like 'earmark%' and grantee <> nspowner and privilege_type <> 'USAGE'
    """
    assert names(scene, rights) == {f"{view} SELECT" for view in public_views(scene)}


def test_public_gets_nothing(scene):
    assert names(scene, ROUTINES + "has_function_privilege('public', oid, 'execute')") == set()
    schemas = "select nspname from pg_namespace where has_schema_privilege('public', oid, 'usage')"
    assert not any(name.startswith("earmark") for name in names(scene, schemas))
    reads = "select has_table_privilege('public', %s, 'select')"
    assert not any(scene.execute(reads, [name]).fetchone()[0] for name in relations(scene, "rv"))


def test_every_function_with_its_owners_rights_pins_its_search_path(scene):
    pinned = "'search_path=pg_catalog, pg_temp' = any(proconfig)"
    assert names(scene, ROUTINES + f"prosecdef and ({pinned}) is not true") == set()


# A private helper that runs as its caller can do no more than the caller, who has no right on any table.
# These run as the owner, so each needs its reason.
ENTRY_POINTS = {
    "is_venue_channel": "venue worker",  # tells a channel's kind, as a claim's refusal would
    "is_venue_message": "venue worker",  # likewise, for a message whose id the caller has
    "claim_as_venue": "venue",
    "claim_as_worker": "worker",
    "postpone_as_venue": "venue",
    "postpone_as_worker": "worker",
    "known_messages": "venue worker",  # tells a router which node has a message whose id the caller has
    "named_at": READERS,  # when an order got a venue id, so that a cluster's find_order can choose
    "has_place": "feed worker " + READERS,  # tells a router whether this is the node that it expects
    "shared_digests": READERS,  # checksums of what the views show, for a router's health
    # What the prices view shows, or will at that time.
    **dict.fromkeys(["close_at", "price_at", "price_context", "inherited_price"], READERS),
    # What follows from the prices and corporate_actions views.
    **dict.fromkeys(["actions_now", "symbol_at", "is_reshaped_between", "price_for_shares"], READERS),
    **dict.fromkeys(["price_after_actions", "quote_after_actions"], READERS),
    # What the positions, activity and breaks views show.
    **dict.fromkeys(["replayed_basis", "unposted_books", "changes_of_fill", "breaks_in"], READERS),
    # What the orders and timeline views show.
    **dict.fromkeys(["wait_in_words", "release_due_at", "special_terms"], READERS),
    "sweep_job_fault": READERS,  # this and the next two: the advice of the health view
    "why_the_sweep_is_late": READERS,
    "why_messages_wait": READERS,
}


def test_the_private_functions_that_lend_their_owners_rights_are_the_known_ones(scene):
    private = "prosecdef and pronamespace = 'earmark_private'::regnamespace"
    for role in ROLES:
        may = names(
            scene, ROUTINES + f"{private} and has_function_privilege('earmark_{role}', oid, 'execute')"
        )
        entries = [entry for entry, roles in ENTRY_POINTS.items() if role in (*roles.split(), "operator")]
        assert may == {f"earmark_private.{entry}" for entry in entries}, role


@pytest.mark.parametrize(
    ("role", "own", "other"), [("venue", "exchange", "mail"), ("worker", "mail", "exchange")]
)
def test_an_entry_point_lets_in_only_its_own_kind_of_channel(scene, role, own, other):
    for channel, opens in [(own, True), (other, False)]:
        claim = f"select * from earmark_private.claim_as_{role}('{channel}', 10, '1 minute', null)"
        assert (attempt(scene, role, claim) != []) == opens
        (message_id,) = names(scene, message_of(channel))
        postpone = f"select earmark_private.postpone_as_{role}('{message_id}', '1 hour', null)"
        assert attempt(scene, role, postpone) == [(opens,)]


@pytest.mark.parametrize("role", ["client", "feed", "venue"])
def test_the_helpers_of_batch_lend_no_right(scene, role):
    deposit = json.dumps({"call": "deposit", **CALLS["deposit"][1]})
    call = f"select (earmark_private.batch_as_caller('[{deposit}]', true))[1].detail"
    assert attempt(scene, role, call)[0][0].startswith(DENIED)
    assert attempt(scene, "cashier", call) == [(None,)]


def test_a_run_of_fills_is_the_venues_alone(scene):
    query = statement("earmark.batch", {"calls": json.dumps(RUN_OF_FILLS)})
    for role in allowed("batch"):
        outcomes = {(outcome, detail and detail[:5]) for _, outcome, detail in attempt(scene, role, query)}
        assert outcomes == {("applied", None) if role in allowed("report_fill") else ("error", DENIED)}, role


@pytest.mark.parametrize("role", ROLES)
def test_no_role_can_run_a_batch_in_anothers_name(scene, role):
    forged = "('earmark_operator', true, '[]')::earmark_private.batch_request"
    assert attempt(scene, role, f"select earmark_private.run_batch({forged})") == DENIED
    own_aggregate = """
    create aggregate pg_temp.mine(earmark_private.batch_request) (
        stype = earmark_private.batch_request, sfunc = pg_temp.second, finalfunc = earmark_private.run_batch
    )"""
    second = """
    create function pg_temp.second(earmark_private.batch_request, earmark_private.batch_request)
    returns earmark_private.batch_request return $2"""
    assert attempt(scene, role, f"{second}; {own_aggregate}") == DENIED
