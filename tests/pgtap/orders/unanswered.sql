-- Silence means unknown: it opens an incident, and releases nothing.
begin;
select no_plan();

select test.start();
select test.buy();
select test.sweep_at(299);
select test.incidents_are('', 'a venue has 5 minutes');
select test.sweep_at(300);
select test.incidents_are('unanswered', 'and no more');
select test.order_is('state=accepted reserved=1000 needs_attention=true', 'the order stays as it is');
select is(test.claim(), 'submit#2', 'and is still delivered');
select test.refuses($$test.resolve('unanswered', 'dismiss')$$, 'MK007', 'it cannot be dismissed');
select test.cancel();
select test.sweep_at(700);
select test.incidents_are('unanswered', 'a cancel that waits its turn is not unanswered');
select test.accepted();
select test.incidents_are('', 'an answer closes it');
select test.sweep_at(999);
select test.incidents_are('', 'the cancel has its own 5 minutes');
select test.sweep_at(1000);
select test.incidents_are('unanswered', 'and then its own incident');
select test.fill('f', 100);
select test.incidents_are('', 'which goes with the message');

select test.start();
select earmark.configure('unanswered_incident_after', '1 minute');
select earmark.place_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select test.sweep_at(60);
select test.incidents_are('unanswered', 'the time is a setting, and runs whether or not anyone claims');

select test.finish();
rollback;
