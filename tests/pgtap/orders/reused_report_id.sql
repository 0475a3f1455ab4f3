-- A venue's id that comes again with other content is held.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 40, 10, fee => 1);
select is(test.fill('f', 41, 10, fee => 1), 'held', 'another quantity');
select is(test.fill('f', 40, 9, fee => 1), 'held', 'another price');
select is(test.fill('f', 40, 10, fee => 2), 'held', 'another fee');
select is(test.fill('f', 40, 10, fee => 2), 'held', 'again');
select is(test.fill('f', 40, 10, fee => 1), 'duplicate', 'the first is still known');
select is(count(*), 3::bigint, 'none is dropped, and each is stored once') from earmark.held_reports;
select test.order_is('filled_quantity=40 spent=401', 'the first stands');
select test.incidents_are('contradiction', 'a person must choose');
select test.resolve('contradiction', 'dismiss');
select test.order_is('filled_quantity=40 needs_attention=false', 'dismissed, nothing moves');
select test.fill('f', 20);
select test.resolve('contradiction', 'book');
select test.order_is('filled_quantity=60 spent=601 needs_attention=false', 'booked, it is a fill of its own');
select is(test.fill('f', 20), 'duplicate', 'once');
select test.correct('f', 'c', 30);
select is(test.correct('f', 'c', 35), 'held', 'a correction with other figures');
select test.fill('g', 1);
select is(test.correct('g', 'c', 30), 'held', 'or of another fill');
select test.amended('m', 90);
select is(test.amended('m', 80), 'held', 'an amendment with other terms');
select test.order_is('quantity=90 filled_quantity=51', 'the first of each stands');

select test.start();
select test.buy();
select test.accepted('V1');
select is(test.accepted('V2'), 'held', 'a second order at the venue');
select test.incidents_are('contradiction', 'is reported');

select test.start();
select test.buy();
select test.accepted();
select test.accepted('V1');
select test.order_is('venue_order_id=V1 needs_attention=false', 'an id that comes later is no contradiction');

select test.finish();
rollback;
