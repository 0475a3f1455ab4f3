-- Fills that disagree with the other facts need a person, and what was booked stays booked.
begin;
select no_plan();

select test.start();
select test.buy();
select earmark.report_rejected(test.me(), 'a');
select is(earmark.report_rejected(test.me(), 'a', 'other words'), 'duplicate', 'a rejection is stored once');
select is(test.fill('f', 40), 'held', 'a fill of a rejected order is held');
select test.incidents_are('contradiction', 'and reported');
select test.resolve('contradiction', 'book');
select test.account_is('available=1600 spent=400', 'an operator can book it');
select test.incidents_are('', 'which settles it');

select test.start();
select test.buy();
select test.fill('f', 40);
select is(earmark.report_rejected(test.me(), 'a'), 'held', 'a rejection of an order with fills is held');
select test.order_is('state=partially_filled reserved=600', 'and releases nothing');
select test.incidents_are('contradiction', 'it is reported');
select test.correct('f', 'bust', 0);
select test.order_is('state=rejected reserved=0 needs_attention=false', 'a bust admits it');

select test.start();
select test.buy();
select test.fill('f', 40);
select earmark.report_rejected(test.me(), 'a');
select test.resolve('contradiction', 'book');
select test.order_is(
    'state=rejected filled_quantity=40 reserved=0', 'booked, it ends the order and undoes no fill'
);

select test.start();
select test.buy();
select test.cancelled(5);
select test.fill('f', 40, at => 6);
select test.resolve('contradiction', 'book');
select test.order_is('filled_quantity=40 needs_attention=false', 'a fill after the cancel can be booked');
select test.fill('g', 10, at => 7);
select test.incidents_are('contradiction', 'the next one is a new incident');
select test.resolve('contradiction', 'dismiss');
select test.order_is('filled_quantity=40 needs_attention=false', 'and can be dismissed');

select test.start();
select test.buy();
select test.fill('f', 40);
select test.cancelled(5, 30);
select test.incidents_are('contradiction', 'more is booked than the total');
select test.order_is('state=cancelled filled_quantity=40 reserved=0', 'it stays booked');
select test.resolve('contradiction', 'dismiss');
select test.order_is('filled_quantity=40 needs_attention=false', 'even when dismissed');
select test.accepted('V');
select test.incidents_are('', 'other news does not open it again');
select test.fill('g', 1);
select test.incidents_are('contradiction', 'a further fill does');

select test.start();
select test.buy();
select is(test.fill('f', 40, 10.01), 'applied', 'a buy above its limit is booked');
select test.incidents_are('contradiction', 'and reported');
select test.correct('f', 'c', 40, 10);
select test.incidents_are('', 'until its price is corrected');
select test.correct('f', 'd', 40, 11, 3);
select test.incidents_are('contradiction', 'a correction can be beyond the limit too');
select test.amended('m', null, 11, 0);
select test.incidents_are('', 'until a looser limit is known');
select test.fill('g', 1, 12);
select test.resolve('contradiction', 'book');
select test.order_is('filled_quantity=41 needs_attention=false', 'or an operator accepts it');

select test.start();
select test.own();
select test.sell();
select test.fill('better', 10, 11);
select test.incidents_are('', 'a sale may fetch more than its limit');
select test.fill('worse', 10, 9.99);
select test.incidents_are('contradiction', 'but not less');
select test.amended('m', null, 9, 0);
select test.amended('n', null, 12, 3);
select test.incidents_are('', 'than the lowest that it ever had');

select test.finish();
rollback;
