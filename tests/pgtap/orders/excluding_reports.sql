-- Of two reports that exclude each other, the later is held for an operator.
begin;
select no_plan();

select test.start();
select test.buy();
select test.cancelled(5, 30);
select is(test.cancelled(5, 50), 'held', 'a second total');
select test.incidents_are('contradiction', 'contradicts the first');
select test.order_is('reserved=300', 'which stands');
select test.resolve('contradiction', 'book');
select test.order_is('reserved=500 needs_attention=false', 'until an operator prefers the second');
select test.cancelled(6, 20);
select test.resolve('contradiction', 'dismiss');
select test.order_is('reserved=500 needs_attention=false', 'or dismisses it');

select test.start();
select test.buy();
select test.amend('m', 150);
select test.amended('m');
select is(
    earmark.report_amend_rejected(test.me(), 'a', 'm'), 'held', 'an amendment is confirmed, then refused'
);
select test.incidents_are('contradiction', 'that is a contradiction');
select test.order_is('quantity=150', 'the confirmation stands');
select test.resolve('contradiction', 'book');
select test.order_is('quantity=100 reserved=1000 needs_attention=false', 'until the refusal is booked');

select test.start();
select test.buy();
select test.amend('m', 150);
select earmark.report_amend_rejected(test.me(), 'a', 'm');
select is(test.amended('m'), 'held', 'refused, then confirmed');
select test.incidents_are('contradiction', 'is one too');
select test.resolve('contradiction', 'book');
select test.order_is('quantity=150 reserved=1500 needs_attention=false', 'and can be booked too');

select test.start();
select test.buy();
select is(
    earmark.report_amend_rejected(test.me(), 'a', 'm'),
    'held',
    'a refusal of an amendment that nobody asked for'
);
select test.incidents_are('contradiction', 'is a refusal of nothing');
select test.resolve('contradiction', 'dismiss');
select test.amend('m', 150);
select test.order_is('reserved=1500', 'dismissed, it does not answer one that is asked for later');

select test.finish();
rollback;
