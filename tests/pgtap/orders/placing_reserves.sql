-- Placing stores, reserves and sends at once, or is stored as rejected.
begin;
select no_plan();

select test.start(1000);
select test.row_is(
    to_jsonb(earmark.place_order(test.me(), 'a', ' xyz ', ' BUY ', 60, 10)),
    'symbol=XYZ side=buy state=accepted quantity=60 open_quantity=60 reserved=600 released=0 version=1',
    'the call returns the order'
);
select is((test.the_order()).placed_at, test.at(0), 'placed by the clock');
select test.account_is('available=400 reserved=600 spent=0 funded=1000', 'a buy reserves its budget');
select test.outbox_is('submit', 'and is on its way');
select test.buy(40.01, 10, 'b');
select test.order_is(
    'state=rejected reason=insufficient_funds reserved=0 released=0', 'too dear is a result', 'b'
);
select test.order_is(
    'filled_quantity=0 open_quantity=0 cancelled_quantity=40.01', 'rejected counts as cancelled', 'b'
);
select test.outbox_is('submit', 'it is not sent');
select test.buy(40, 10, 'c');
select test.account_is('available=0 reserved=1000 shortfall=0', 'the last cent can be used');
select earmark.deposit(test.me(), 't', 5000);
select test.buy(40.01, 10, 'b');
select test.order_is('state=rejected reason=insufficient_funds', 'a repeat gets the same answer', 'b');

select test.start(0);
select test.sell(1, 10, 'none');
select test.order_is('state=rejected reason=insufficient_shares', 'there are no short sales', 'none');
select test.own(100);
select test.sell(60);
select test.position_is('quantity=100 reserved_quantity=60', 'a sale reserves shares');
select test.order_is('state=accepted reserved=0', 'and no cash');
select test.sell(41, 10, 'b');
select test.order_is(
    'state=rejected reason=insufficient_shares', 'reserved shares cannot be sold again', 'b'
);
select test.sell(40, 10, 'c');
select test.position_is('reserved_quantity=100', 'the last share can');

select test.finish();
rollback;
