-- A correction replaces a fill's figures, by new ledger entries.
begin;
select no_plan();

select test.start();
select test.buy();
select test.fill('f', 100, fee => 3);
create temporary table earlier as table earmark.ledger;
select is(test.correct('f', 'c1', 90, 9.9, fee => 1), 'applied', 'a correction');
select test.order_is(
    'state=partially_filled filled_quantity=90 spent=892 reserved=108', 'opens the order again'
);
select test.row_is(to_jsonb(f), 'fill_id=f quantity=90 price=9.9 fee=1', 'the fill shows as corrected')
from earmark.fills as f;
select is(executed_at, test.at(1), 'and keeps its execution time') from earmark.fills;
select test.position_is('quantity=90', 'the position follows');
select is_empty('table earlier except table earmark.ledger', 'no ledger entry is rewritten');
select test.correct('f', 'c2', 0, at => 3);
select test.order_is(
    'state=working filled_quantity=0 open_quantity=100 spent=0 reserved=1000', 'quantity 0 is a bust'
);
select is_empty('table earmark.fills', 'a busted fill does not show');
select is(test.fill('f', 100, fee => 3), 'duplicate', 'nor does its repeat bring it back');

select test.start();
select test.buy();
select test.fill('f', 60);
select test.cancelled(5, 60);
select test.correct('f', 'c', 0, at => 9);
select test.order_is(
    'state=cancelled open_quantity=0 cancelled_quantity=100 reserved=0', 'an ended order stays ended'
);

select test.start();
select test.buy();
select test.accepted();
select test.cancel();
select test.claim();
select test.fill('f', 100);
select test.outbox_is('', 'a filled order withdraws its cancel');
select test.correct('f', 'c', 0);
select test.order_is('state=cancel_requested reserved=1000', 'a bust revives the unanswered request');
select is(test.claim(), 'cancel', 'which is sent again');

select test.start(0);
select test.own(100);
select test.sell();
select test.fill('f', 100);
select test.correct('f', 'c', 70, 11);
select test.account_is('available=770', 'a sale''s correction moves its proceeds');
select test.position_is(
    'quantity=30 reserved_quantity=30 realized_pnl=210', 'and reserves the shares that came back'
);

select test.finish();
rollback;
