-- set_channel changes only what it is given.
begin;
select no_plan();

select test.start();
select is((earmark.set_channel('broker', '{Stop,amount,stop}')).supports, '{amount,stop}', 'words are keywords');
select is(array[c.supports::text, c.role], array['{amount,stop}', 'earmark_venue'], 'NULL leaves the other as it is')
from earmark.set_channel('broker', role => 'earmark_venue') as c;
select test.writes_nothing($$earmark.set_channel('broker', '{stop,amount}')$$, 'a repeat changes nothing');
select is(num_nonnulls(c.supports, c.role), 0, 'empty values clear them')
from earmark.set_channel('broker', '{}', '') as c;
select test.refuses($$earmark.set_channel('broker', '{trailing}')$$, 'MK001', 'an unknown word');
select test.refuses($$earmark.set_channel('paper', '{stop}')$$, 'MK001', 'a paper venue needs none');
select test.refuses($$earmark.set_channel('broker', role => 'nobody_at_all')$$, 'MK002', 'an unknown role');
select earmark.create_channel('trade', 'orders');
select test.refuses($$earmark.claim_messages('trade')$$, 'MK001', 'no worker can take the sweep''s orders');

select test.finish();
rollback;
