-- Which halt covers what, and what a halt keeps from happening.

create or replace function earmark_private.covers(
    halt earmark_private.halts, account_id text, venue text, symbol text
)
returns boolean language sql immutable
return ((halt).account_id <> account_id or (halt).venue <> venue or (halt).symbol <> symbol) is not true;

grant execute on function earmark_private.covers to earmark_reader;

create or replace function earmark_private.halt_over(
    account_id text, venue text, symbol text, must_cancel boolean default false
)
returns text language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- The id of a standing halt that covers such an order, or null.
    return (
        select min(h.halt_id)
        from earmark_private.halts as h
        where coalesce(h.account_id, '') = any(array['', account_id collate "C"]) and h.lifted_at is null
            and earmark_private.covers(h, account_id, venue, symbol) and (h.cancel or not must_cancel)
    );
end;
$$;

create or replace function earmark_private.halt_over_message(
    message earmark_private.messages, must_cancel boolean default false
)
returns text language plpgsql stable as $$
begin
    return earmark_private.halt_over(
        message.key, message.channel, (earmark_private.load_order(message.key, message.subject)).symbol, must_cancel
    );
end;
$$;

create or replace function earmark_private.may_leave(
    message earmark_private.messages, paused boolean, halt_is_coming boolean
)
returns boolean language sql stable as $$
    -- A submit or an amendment that has left once is sent again, because the order's cancel waits for its answer.
    select case
        when paused
            then message.kind = 'cancel' and earmark_private.halt_over_message(message, must_cancel => true) is not null
        when message.kind = 'cancel' or message.attempt > 0 then true
        else not halt_is_coming and earmark_private.halt_over_message(message) is null
    end;
$$;

create or replace function earmark_private.lock_halts()
returns void language sql as $$
    -- Waits for the claims that are under way, and makes every later one hold back: see keep_halts_off.
    select pg_advisory_xact_lock(hashtext('earmark'), hashtext('halts'));
$$;

create or replace function earmark_private.keep_halts_off()
returns boolean language plpgsql as $$
begin
    -- For a claim, before it reads the halts: no halt commits before this transaction ends. False if one is being
    -- made now. The claim does not wait for that, so the two cannot deadlock.
    if not pg_try_advisory_xact_lock_shared(hashtext('earmark'), hashtext('halts')) then
        return false;
    elsif current_setting('transaction_isolation') in ('repeatable read', 'serializable') then
        -- Every halt writes config's only row, so a snapshot that misses one fails here with 40001. Nothing is
        -- inserted, and unlike a shared lock on the row, this makes no multixact.
        insert into earmark_private.config default values on conflict do nothing;
    end if;
    return true;
end;
$$;

create or replace function earmark_private.note_halts()
returns void language sql as $$
    update earmark_private.config
    set has_halts = exists (select from earmark_private.halts as h where h.lifted_at is null)
    where only_row;
$$;

create or replace function earmark_private.refuse_under_halt(what text, halt_id text)
returns void language plpgsql stable as $$
begin
    if halt_id is not null then
        raise exception '% while halt % stands', what, earmark_private.quoted(halt_id)
            using errcode = 'MK007', hint = 'earmark.halts says why. An operator lifts it with earmark.lift_halt.';
    end if;
end;
$$;

create or replace function earmark_private.check_not_frozen(context earmark_private.config, account_id text)
returns void language plpgsql stable as $$
#variable_conflict use_variable
begin
    -- For a withdrawal. Only a halt that names the account, and nothing else, refuses it.
    if context.has_halts then
        perform earmark_private.refuse_under_halt(
            format('nothing can be withdrawn from account %s', earmark_private.quoted(account_id)), min(h.halt_id)
        )
        from earmark_private.halts as h
        where coalesce(h.account_id, '') = account_id collate "C" and h.lifted_at is null
            and h.venue is null and h.symbol is null;
    end if;
end;
$$;
