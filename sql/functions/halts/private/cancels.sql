-- How a halt's orders come to be cancelled. A search, which locks no account, lists them in halt_cancels, and so does
-- the writer when a refusal or a bust leaves one live. The sweep then asks for each cancel.

create or replace function earmark_private.list_halted_orders(
    context earmark_private.config, orders earmark_private.orders[]
)
returns integer language plpgsql as $$
declare
    listed integer;
begin
    -- Lists those of these orders that a halt wants cancelled, and returns how many are new there. A venue that keeps
    -- refusing is asked less and less often.
    insert into earmark_private.halt_cancels (due_at, account_id, order_id)
    select
        context.clock + case
            when o.cancel_requests < 3 then interval '0'
            else earmark_private.backoff(o.cancel_requests - 2, o.account_id || o.order_id)
        end,
        o.account_id, o.order_id
    from unnest(orders) as o
    where o.live and not o.cancel_pending and earmark_private.halt_over(
        o.account_id, (select a.venue from earmark_private.accounts as a where a.account_id = o.account_id), o.symbol,
        must_cancel => true
    ) is not null and not exists (
        select from earmark_private.halt_cancels as c where c.account_id = o.account_id and c.order_id = o.order_id
        offset 0
    );
    get diagnostics listed = row_count;
    return listed;
end;
$$;

create or replace function earmark_private.live_orders_of(account_id text)
returns earmark_private.orders[] language sql stable as $$
    select array(select o from earmark_private.orders as o where o.live and o.account_id = $1 collate "C");
$$;

create or replace view earmark_private.due_halt_search as
select
    s.due_at,
    'shared' as owner_kind,
    s.halt_id as owner_id,
    '' collate "C" as subject  -- noqa: RF03
from earmark_private.halt_searches as s;

create or replace function earmark_private.do_halt_search(context earmark_private.config, halt_id text)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    reach constant integer := 1000;
    after_id text collate "C";
    through_id text collate "C";
    halt earmark_private.halts;
    orders earmark_private.orders[];
begin
    -- Looks at the live orders of the next accounts. An order that was placed while the halt was being made can commit
    -- behind a search. It cannot leave, and the search is made again, at longer and longer intervals, to cancel it.
    select s.after_account_id into after_id
    from earmark_private.halt_searches as s
    where s.halt_id = halt_id and (s.due_at <= context.clock) is true
    for update skip locked;
    if not found then
        return false;
    end if;

    select * into halt from earmark_private.halts as h where h.halt_id = halt_id;
    if halt.account_id is not null then
        orders := earmark_private.live_orders_of(halt.account_id);
    else
        select o.account_id into through_id
        from earmark_private.orders as o
        where o.live and o.account_id > after_id
        order by o.account_id
        limit 1 offset reach;
        orders := array(
            select o from earmark_private.orders as o
            where o.live and o.account_id > after_id and o.account_id <= coalesce(through_id, (
                select max(newest.account_id) from earmark_private.orders as newest where newest.live
            ))
        );
    end if;

    update earmark_private.halt_searches as s
    set
        after_account_id = coalesce(through_id, ''),
        due_at = context.clock + case
            when through_id is not null then interval '0'
            else least(greatest(context.clock - halt.halted_at, '1 second'), '1 minute')
        end
    where s.halt_id = halt_id;
    return earmark_private.list_halted_orders(context, orders) > 0 or through_id is not null;
end;
$$;

create or replace view earmark_private.due_halt_cancel as
select
    c.due_at,
    'account' as owner_kind,
    c.account_id as owner_id,
    c.order_id as subject
from earmark_private.halt_cancels as c;

create or replace function earmark_private.do_halt_cancel(
    context earmark_private.config, account_id text, order_id text
)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    account earmark_private.accounts := earmark_private.lock_current_account(context, account_id);
    ord earmark_private.orders := earmark_private.load_order(account_id, order_id);
begin
    -- The halt may have been lifted since the order was listed.
    delete from earmark_private.halt_cancels as c where c.account_id = account_id and c.order_id = order_id;
    perform earmark_private.ask_to_cancel(context, account_id, order_id, 'halted', caused_at => h.halted_at)
    from earmark_private.halts as h
    where h.halt_id = earmark_private.halt_over(account_id, account.venue, ord.symbol, must_cancel => true);
    return true;
end;
$$;
