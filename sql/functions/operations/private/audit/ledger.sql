create or replace function earmark_private.check_ledger(account_id text)
returns setof earmark.violation language sql stable as $$
    select 'entry_balances', l.account_id, min(l.order_id), format('entry %s sums to %s', l.entry_id, sum(l.amount))
    from earmark.ledger as l
    where $1 is null or l.account_id = $1
    group by l.account_id, l.entry_id
    having sum(l.amount) <> 0
    union all
    select
        'ledger_matches_balances', both_sides.account_id, null,
        format('book %s differs from the account''s balance by %s', both_sides.book, sum(both_sides.amount))
    from (
        select l.account_id, l.book, l.amount from earmark.ledger as l
        where l.entry_id is not null and ($1 is null or l.account_id = $1)
        union all
        select a.account_id, balance.book, -balance.amount
        from earmark_private.audited_accounts as a
        cross join lateral (
            values ('funding', -a.funded), ('available', a.available - a.shortfall),
            ('reserved', a.reserved), ('spent', a.spent)
        ) as balance (book, amount)
        where $1 is null or a.account_id = $1
    ) as both_sides
    group by both_sides.account_id, both_sides.book
    having sum(both_sides.amount) <> 0;
$$;
