-- When a broker's newest statement is compared with the books. An empty account_id stands for the whole venue.

create or replace function earmark_private.newest_statement(venue text, account_id text)
returns setof earmark_private.statements language sql stable as $$
    select * from earmark_private.statements as s
    where s.venue = $1 collate "C" and s.account_id = $2 collate "C"
    order by s.as_of desc, s.statement_id desc
    limit 1;
$$;

create or replace function earmark_private.note_fact(
    context earmark_private.config, account_id text, effective_at timestamptz
)
returns void language plpgsql as $$
begin
    -- Cash or shares have moved as of this time. That can explain a break in a later statement, or make one.
    insert into earmark_private.statement_reviews (due_at, venue, account_id)
    select context.clock, s.venue, s.account_id
    from earmark_private.accounts as a
    cross join lateral (values (a.account_id), ('')) as scope (account_id)
    cross join earmark_private.newest_statement(a.venue, scope.account_id) as s
    where a.account_id = $2 collate "C" and s.as_of >= $3;
end;
$$;
