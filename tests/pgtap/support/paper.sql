-- For the tests of the paper venue and the screens. Account "a" has 10,000. It is Tuesday 15:00 UTC, and
-- AAPL's price is Monday's close of 100.
create schema paper_test;

create function paper_test.start()
returns void language sql as $$
    select earmark.configure('allow_set_clock', 'on'), earmark.configure('paper_partial_rate', '0');
    select earmark.set_clock('2025-03-04 15:00+00');
    select earmark.open_account('a', 10000);
    select earmark.set_price('AAPL', 100, '2025-03-03 21:00+00', 'end_of_day');
$$;

create function paper_test.drain()
returns void language plpgsql as $$
begin
    for pass in 1..1000 loop
        if (select s.done = 0 from earmark.sweep() as s) then
            return;
        end if;
    end loop;
    raise exception 'the sweep never ran out of work';
end;
$$;

create function paper_test.wait(duration interval)
returns void language sql as $$
    select earmark.set_clock(earmark.clock() + duration);
    select paper_test.drain();
$$;

-- An order of account "a", as "state filled/quantity".
create function paper_test.progress(id text)
returns text language sql as $$
    select format('%s %s/%s', o.state, o.filled_quantity, o.quantity)
    from earmark.orders as o
    where o.account_id = 'a' and o.order_id = id;
$$;

create function paper_test.available()
returns numeric language sql as $$
    select a.available from earmark.accounts as a where a.account_id = 'a';
$$;

create function paper_test.story(id text)
returns text[] language sql as $$
    select array_agg(t.summary order by t.version) from earmark.timeline as t
    where t.account_id = 'a' and t.order_id = id;
$$;

create function paper_test.books_are_right()
returns text language sql as $$
    select is_empty(
        'select detail from earmark.check_invariants() union all select detail from earmark.check_leaderboard()'
        ' union all select detail from earmark.incidents where resolved_at is null',
        'the books are right, and no incident is open'
    );
$$;
