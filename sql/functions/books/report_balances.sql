create or replace function earmark_private.checked_holdings(positions jsonb)
returns jsonb language plpgsql stable as $$
declare
    given record;
    symbol text;
    argument text;
    symbols text[] := array[]::text[];
    quantities numeric[] := array[]::numeric[];
begin
    -- A statement's positions as they are stored and compared: symbols in upper case, numbers, and no zeros.
    if jsonb_typeof(earmark_private.checked_payload('positions', positions)) <> 'object' then
        perform earmark_private.invalid(
            'positions', 'a JSON object', jsonb_typeof(positions), 'Such as {"AAPL": 10}, or {} for none.'
        );
    end if;
    for given in select * from jsonb_each_text(positions) loop
        symbol := earmark_private.checked_symbol(given.key);
        argument := 'the quantity of ' || earmark_private.quoted(symbol);
        if (given.value collate "C" ~ '^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$' and length(given.value) < 100)
            is not true
        then
            perform earmark_private.invalid(
                argument, 'a number', earmark_private.quoted(given.value), 'Give positions such as {"AAPL": 10}.'
            );
        end if;
        symbols := symbols || symbol;
        quantities := quantities || earmark_private.checked_signed(argument, given.value::numeric);
    end loop;

    select s into symbol from unnest(symbols) as s group by s having count(*) > 1;
    if found then
        perform earmark_private.invalid(
            'positions', 'an object with each symbol once', earmark_private.quoted(symbol) || ' twice',
            'Symbols are put in upper case.'
        );
    end if;
    return (
        select coalesce(jsonb_object_agg(p.name, p.quantity), '{}')
        from unnest(symbols, quantities) as p (name, quantity)
        where p.quantity <> 0
    );
end;
$$;

create or replace function earmark.report_balances(
    venue text, statement_id text, as_of timestamptz, cash numeric, positions jsonb, account_id text default null
)
returns text language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    context earmark_private.config := earmark_private.context();
    statement earmark_private.statements;
    earlier earmark_private.statements;
    account earmark_private.accounts;
    agrees boolean;
begin
    statement.venue := earmark_private.checked_own_venue(venue);
    statement.statement_id := earmark_private.checked_id('statement_id', statement_id);
    statement.as_of := earmark_private.required_time('as_of', as_of);
    statement.cash := earmark_private.checked_signed('cash', cash);
    statement.positions := earmark_private.checked_holdings(positions);
    statement.account_id := coalesce(account_id, '');
    statement.received_at := context.clock;
    if as_of > context.clock + interval '5 minutes' then
        perform earmark_private.invalid(
            'as_of', 'no more than 5 minutes ahead of the clock', earmark_private.iso(as_of),
            format('The clock reads %s. Check the time zone.', earmark_private.iso(context.clock))
        );
    end if;

    if not context.has_statements then
        update earmark_private.config as c set has_statements = true where c.only_row;
    end if;
    if account_id is null then
        perform earmark_private.lock_venue_statements(venue, wait => true);
    else
        account := earmark_private.lock_current_account(context, account_id);
        if account.venue <> statement.venue then
            perform earmark_private.invalid(
                'account_id', 'an account at ' || earmark_private.quoted(venue), earmark_private.quoted(account_id),
                'That one trades at ' || earmark_private.quoted(account.venue) || '.'
            );
        end if;
    end if;

    select * into earlier
    from earmark_private.statements as s
    where s.venue = statement.venue and s.account_id = statement.account_id and s.statement_id = statement.statement_id;
    if found then
        if (earlier.as_of, earlier.cash, earlier.positions) <> (statement.as_of, statement.cash, statement.positions)
        then
            perform earmark_private.id_conflict('statement_id', statement_id, format(
                'a statement as of %s, with %s in cash', earmark_private.iso(earlier.as_of), earlier.cash
            ));
        end if;
        return 'duplicate';
    end if;

    insert into earmark_private.statements select statement.*;
    if account_id is null or not context.has_statements then
        -- A fact that is being booked at this moment has not seen the statement, and is not seen here.
        insert into earmark_private.statement_reviews (due_at, venue, account_id)
        values (context.clock + interval '1 minute', statement.venue, statement.account_id);
    end if;
    if (earmark_private.newest_statement(venue, statement.account_id)).statement_id = statement.statement_id then
        agrees := earmark_private.review_statement(context, venue, statement.account_id);
    else
        agrees := not exists (select from earmark_private.breaks_in(statement));
    end if;
    return case when agrees then 'agrees' else 'differs' end;
end;
$$;

comment on function earmark.report_balances is
'Compares a broker''s cash and positions, such as {"AAPL": 10}, with the books at as_of: one account''s, or the sum of '
'the venue''s. Returns agrees, differs or duplicate. While the newest statement differs, balance_break is open.';
grant execute on function earmark.report_balances to earmark_venue;
