-- An operator ends an order that the venue lost.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 40);
select test.cancel();
select test.sweep_at(400);
select test.row_is(
    to_jsonb(earmark.close_order('ann', 'a', 'Lost.')),
    'state=cancelled cancelled_quantity=60 reserved=0',
    'it ends, and is released at once'
);
select test.account_is('available=1600', 'its fills stay');
select test.outbox_is('', 'its messages are withdrawn');
select test.incidents_are('', 'and their incident closes');
select results_eq(
    $$select acted_by, note, acted_at from earmark.operator_actions where action = 'close_order'$$,
    $$values (session_user::text collate "default", 'Lost.', test.at(400))$$,
    'it is on record'
);
select test.writes_nothing($$earmark.close_order('ann', 'a', 'Lost.')$$, 'a repeat changes nothing');
select is(test.fill('g', 10, at => 300), 'applied', 'a fill that turns up is still booked');
select test.account_is('available=1500 reserved=0', 'from what is available');
select test.cancelled(350, 70);
select test.order_is('reserved=200', 'and the venue''s own total still counts');
select test.buy(1, 10, 'b');
select test.fill('f', 1, id => 'b');
select test.refuses(
    $$earmark.close_order('ann', 'b', 'Lost.')$$, 'MK007', 'a finished order cannot be closed'
);

select test.start();
select test.buy();
select test.amend('m', 150);
select earmark.close_order(test.me(), 'a', 'Lost.');
select test.account_is('reserved=0', 'a pending amendment is released too');
select test.accepted();
select test.order_is('state=cancelled reserved=0', 'an acknowledgement revives nothing');
select test.incidents_are('', 'and contradicts nothing: it has no time, and may be older than the close');
select is(test.fill('f', 40, at => 60), 'held', 'a fill executed after the close is held');
select test.incidents_are('contradiction', 'and needs a person');
select test.resolve('contradiction', 'book');
select test.account_is('available=1600 reserved=0', 'who books it from what is available');

select test.start();
select test.buy();
select test.status(50);
select earmark.close_order(test.me(), 'a', 'Lost.');
select test.incidents_are('', 'closing does not cut short the wait for fills that a status named');
select test.sweep_at(35);
select test.incidents_are('missing_fills', 'they are missed at the usual time');

select test.finish();
rollback;
