-- A market buy is capped by the fresh price, and a close stays fresh over a weekend.
begin;
select no_plan();

select test.start(1000);
select earmark.set_price('XYZ', 248.00, test.at(-68 * 3600), 'end_of_day');
select test.buy(1, null);
select test.order_is(
    'state=accepted price_cap=260.4 reserved=260.4 limit_price=null', 'a close of 68 hours ago serves'
);
select test.fill('f', 1, 248);
select test.order_is('state=filled reserved=0 spent=248 released=12.4', 'the margin is given back');
select test.account_is('available=752', 'and is available');

select earmark.set_price('OLD', 10, test.at(-360));
select earmark.place_order(test.me(), 'stale', 'OLD', 'buy', 1);
select test.order_is(
    'state=rejected reason=stale_price reserved=0', 'a live price of 6 minutes ago is refused', 'stale'
);
select earmark.place_order(test.me(), 'none', 'NEW', 'buy', 1);
select test.order_is('state=rejected reason=no_price reserved=0', 'and so is no price', 'none');
select test.outbox_is('', 'neither is sent');
select earmark.set_price('OLD', 10);
select earmark.place_order(test.me(), 'stale', 'OLD', 'buy', 1);
select test.order_is('state=rejected reason=stale_price', 'a repeat gets the same answer', 'stale');
select earmark.place_order(test.me(), 'limit', 'NEW', 'buy', 1, 5);
select test.order_is('state=accepted price_cap=5', 'a limit order needs no price', 'limit');
select earmark.deposit_shares(test.me(), 't', 'NEW', 1, 5);
select earmark.place_order(test.me(), 'sale', 'NEW', 'sell', 1);
select test.order_is('state=accepted', 'nor does a sale, which reserves shares', 'sale');

select test.finish();
rollback;
