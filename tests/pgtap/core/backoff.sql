-- Backoff doubles from 1 second to 5 minutes, with jitter, and never shortens a lease.
begin;
select no_plan();

create function test.waits() returns table (attempt integer, seconds numeric) language plpgsql as $$
begin
    for round in 1..40 loop
        perform earmark.claim_messages('broker', lease => '1 millisecond');
        return query select m.attempt, extract(epoch from m.deliver_at - earmark.clock()) from earmark.messages as m;
        perform earmark.set_clock(max(m.deliver_at)) from earmark.messages as m;
    end loop;
end;
$$;

select test.start();
select earmark.place_order('ann', 'o' || n, 'XYZ', 'buy', 1, 1) from generate_series(1, 10) as n;
create temporary table waits as
select
    w.attempt,
    w.seconds,
    least(2 ^ (w.attempt - 1), 300) as nominal
from test.waits() as w;

select is(max(attempt), 40, 'a message is never given up') from waits;
select is_empty(
    'select * from waits where seconds not between nominal / 2 and nominal * 1.5', 'the wait doubles'
);
select is_empty('select * from waits where seconds not between 1 and 300', 'from 1 second to 5 minutes');
select ok(count(distinct seconds) > 1, 'messages that failed together come back apart')
from waits
where attempt = 5;
select ok(count(distinct seconds) > 1, 'at the longest wait too') from waits
where attempt = 40;
select earmark.claim_messages('broker', lease => '1 hour');
select is(min(deliver_at), earmark.clock() + interval '1 hour', 'a longer lease is kept')
from earmark.messages;

select test.finish();
rollback;
