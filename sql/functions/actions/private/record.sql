-- Recording stores one fact and locks no account. Readers reckon with it at once, and the sweep brings accounts up.

create or replace function earmark_private.required_time(argument text, value timestamptz)
returns timestamptz language sql stable as $$
    select case
        when value is null then earmark_private.invalid_time(argument, value)
        else earmark_private.optional_time(argument, value)
    end;
$$;

create or replace function earmark_private.new_action(
    kind text, action_id text, symbol text, time_argument text, effective_at timestamptz
)
returns earmark_private.actions language plpgsql stable as $$
declare
    action earmark_private.actions;
begin
    action.kind := kind;
    action.rank := array_position('{dividend,split,rename,delisting}'::text[], kind);
    action.action_id := earmark_private.checked_id('action_id', action_id);
    action.symbol := earmark_private.checked_symbol(symbol);
    action.effective_at := earmark_private.required_time(time_argument, effective_at);
    return action;
end;
$$;

create or replace function earmark_private.lock_actions()
returns void language sql as $$
    -- Actions are recorded one at a time, so that their versions commit in order.
    select from earmark_private.config as c where c.only_row for update;
$$;

create or replace function earmark_private.note_changed_action(action earmark_private.actions)
returns bigint language plpgsql as $$
declare
    version bigint;
begin
    -- Returns the new version of the actions.
    update earmark_private.config as c
    set actions_version = c.actions_version + 1, actions_changed_at = earmark.clock()
    where c.only_row
    returning c.actions_version into version;
    perform earmark_paper.note_change(f.relative), earmark_paper.note_change(f.relative, due_at => action.effective_at)
    from earmark_private.families_of(array[action.symbol, coalesce(action.new_symbol, action.symbol)]) as f
    group by f.relative;
    return version;
end;
$$;

create or replace function earmark_private.store_action(action earmark_private.actions)
returns setof earmark.corporate_actions language plpgsql as $$
declare
    earlier earmark_private.actions;
begin
    perform earmark_private.lock_actions();
    select * into earlier from earmark_private.actions as x where x.action_id = action.action_id;
    if not found then
        action.recorded_version := earmark_private.note_changed_action(action);
        action.recorded_at := earmark.clock();
        action.recorded_by := session_user;
        insert into earmark_private.actions select action.*;
        perform earmark_private.record_action('record_' || action.kind, action.action_id);
    elsif (
        earlier.kind, earlier.symbol, earlier.effective_at, earlier.new_shares, earlier.old_shares, earlier.amount,
        earlier.pay_at, earlier.venue, earlier.new_symbol
    ) is distinct from (
        action.kind, action.symbol, action.effective_at, action.new_shares, action.old_shares, action.amount,
        action.pay_at, action.venue, action.new_symbol
    ) then
        perform earmark_private.id_conflict('action_id', action.action_id, format(
            'a %s of %s at %s, which earmark.corporate_actions shows',
            earlier.kind, earlier.symbol, earmark_private.iso(earlier.effective_at)
        ));
    end if;
    return query select * from earmark.corporate_actions as x where x.action_id = action.action_id;
end;
$$;
