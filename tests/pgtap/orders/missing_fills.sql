-- A total that stays above the fills that arrived is reported after the late-fill window.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 30);
select test.cancelled(5, 50);
select test.sweep_at(34.999);
select test.incidents_are('', 'the fills may still be on their way');
select test.sweep_at(35);
select test.incidents_are('missing_fills', 'now they are missed');
select test.order_is('reserved=200 needs_attention=true', 'their share stays reserved');
select test.fill('g', 15);
select test.incidents_are('missing_fills', 'a part is not enough');
select test.fill('h', 5);
select test.incidents_are('', 'the whole is');
select test.row_is(to_jsonb(i), 'resolution=cleared resolved_by=null', 'it closed by itself')
from earmark.incidents as i;

select test.start();
select test.buy();
select test.cancelled(5, 50);
select test.sweep_at(35);
select test.refuses($$test.resolve('missing_fills', 'book')$$, 'MK007', 'no fill is invented');
select test.refuses($$test.resolve('missing_fills', 'dismiss')$$, 'MK007', 'nor is the gap ignored');
select test.resolve('missing_fills', 'release');
select test.account_is('available=2000 reserved=0', 'an operator can give up on them');
select test.sweep_at(100);
select test.incidents_are('', 'for good');
select is(test.fill('f', 20), 'applied', 'one that does turn up is booked');
select test.account_is('available=1800 reserved=0', 'from what is available');

select test.start();
select test.buy();
select is(test.status(60), 'applied', 'a status');
select test.order_is('filled_quantity=0 reserved=1000', 'books nothing');
select test.status(20, 2);
select test.fill('f', 20);
select test.sweep_at(34);
select test.incidents_are('', 'each total has its own window');
select test.sweep_at(35);
select test.incidents_are('missing_fills', 'a status shows a gap too');
select test.resolve('missing_fills', 'release');
select test.order_is(
    'state=partially_filled reserved=800 needs_attention=false', 'a live order keeps its reservation'
);
select test.status(70, 40);
select test.sweep_at(70);
select test.incidents_are('missing_fills', 'a larger gap is a new incident');

select test.start();
select test.buy();
select test.fill('f', 60, at => 9);
select test.status(0, 2);
select test.sweep_at(60);
select test.incidents_are('', 'an old status below the fills is only old');

select test.start();
select test.buy();
select test.cancelled(5, 50);
select test.sweep_at(35);
select test.resolve('missing_fills', 'release');
select test.fill('f', 50);
select test.status(80, 40);
select test.sweep_at(70);
select test.incidents_are('missing_fills', 'fills that were given up on and then came excuse no later gap');

select test.finish();
rollback;
