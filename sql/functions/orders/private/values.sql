-- Constructors, so that nothing else builds these values by position.

create or replace function earmark_private.new_request(
    call text, account_id text, order_id text, expected_version integer default null,
    report earmark_private.reports default null, amendment earmark_private.amendments default null,
    terms earmark_private.orders default null, outcome text default null, refusal text default null,
    direct_call text default null
)
returns earmark_private.request language sql immutable as $$
    select (
        call, direct_call, account_id, order_id, expected_version, outcome, refusal, report, amendment, terms
    )::earmark_private.request;
$$;

create or replace function earmark_private.new_cause(
    event text, venue_time timestamptz default null, quantity numeric default null, price numeric default null,
    detail text default null, ref text default null, traded_at timestamptz default null, trades integer default 0,
    stop_price numeric default null, explanation text default null
)
returns earmark_private.cause language sql immutable as $$
    select (
        event, venue_time, quantity, price, detail, ref, traded_at, trades, stop_price, explanation
    )::earmark_private.cause;
$$;

create or replace function earmark_private.new_decision(
    after earmark_private.orders default null, cause earmark_private.cause default null, outcome text default null,
    reports earmark_private.reports[] default null, amendment earmark_private.amendments default null,
    amend_id text default null, corrected_at timestamptz default null, refusal text default null
)
returns earmark_private.decision language sql immutable as $$
    select (outcome, refusal, amend_id, corrected_at, after, cause, reports, amendment)::earmark_private.decision;
$$;

create or replace function earmark_private.new_command(
    account_id text, order_id text, kind text, request text, venue text, deliver_at timestamptz default null,
    leased_until timestamptz default null, may_wait boolean default null
)
returns earmark_private.command language sql immutable as $$
    select (account_id, order_id, kind, request, venue, deliver_at, leased_until, may_wait)::earmark_private.command;
$$;
