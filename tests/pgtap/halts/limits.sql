-- Limits are checked on placing and on an increase, at the limit price, else the cap, else the price.
begin;
select no_plan();

create function test.placed(
    id text, side text, quantity numeric, limit_price numeric, symbol text default 'XYZ'
) returns text language sql as $$
    select coalesce(o.reason, o.state) from earmark.place_order(test.me(), id, symbol, side, quantity, limit_price) as o;
$$;

select test.start(100000);
select test.own(500);
select earmark.set_limit('order_value', 1050);
select is(test.placed('a', 'buy', 105, 10), 'accepted', 'an order at the limit passes');
select is(test.placed('b', 'buy', 106, 10), 'over_limit', 'one past it is rejected');
select matches(string_agg(t::text, ' '), 'order_value would be 1060, and its limit is 1050', 'with the figures')
from earmark.timeline as t
where t.order_id = 'b';
select is(test.placed('c', 'sell', 1, null), 'no_price', 'one that cannot be valued does not slip through');
select earmark.set_price('XYZ', 10);
select is(test.placed('d', 'buy', 101, null), 'over_limit', 'a market buy counts at its cap');
select is(test.placed('e', 'sell', 105, null), 'accepted', 'and a market sale at the price');
select earmark.open_account('pia', 5000);
select is(reason, 'over_limit', 'an amount counts as itself')
from earmark.place_order('pia', 'a', 'XYZ', 'buy', amount => 1051);
select test.refuses($$test.amend('m1', 106)$$, 'MK007', 'an increase past it is refused');
select earmark.set_limit('order_value', 10);
select lives_ok($$select test.amend('m2', 50)$$, 'a decrease is not, though it stays past a new limit');
select earmark.set_limit('order_value', 5000, test.me());
select is(test.placed('f', 'buy', 500, 10), 'accepted', 'an account''s own limit overrides the general one');
select is_empty($$select * from earmark.set_limit('order_value', null, test.me())$$, 'NULL removes it');
select is(test.placed('g', 'buy', 2, 10), 'over_limit', 'and the general one holds again');
select earmark.set_limit('order_value');

select test.start(100000);
select test.own(50);
select earmark.set_limit('position_value', 1000, test.me());
select is(test.placed('a', 'buy', 30, 10), 'accepted', '50 held and 30 on order');
select is(test.placed('b', 'buy', 21, 10), 'over_limit', '21 more would be worth 1010');
select is(test.placed('c', 'buy', 20, 10), 'accepted', '20 fit');
select is(test.placed('d', 'buy', 100, 10, 'ABC'), 'accepted', 'each symbol counts by itself');
select is(test.placed('e', 'sell', 50, 100), 'accepted', 'it stops no sale');
select test.refuses($$test.amend('m', 31)$$, 'MK007', 'nor can an amendment pass it');
select earmark.set_limit('position_value', 1000, 'pia');
select earmark.place_order('pia', 'b', 'XYZ', 'buy', amount => 900);
select is((earmark.place_order('pia', 'c', 'XYZ', 'buy', 11, 10)).reason, 'over_limit', 'an amount is on order too');
select is((earmark.place_order('pia', 'd', 'XYZ', 'buy', 10, 10)).state, 'accepted', 'as its cash');

select test.start(100000);
select test.own(50);
select earmark.set_limit('price_band', 0.1, test.me());
select is(test.placed('a', 'buy', 1, 11), 'accepted', 'a buy a tenth above the price');
select is(test.placed('b', 'buy', 1, 11.01), 'over_limit', 'and no more');
select is(test.placed('c', 'buy', 1, 1), 'accepted', 'a better limit is never outside');
select is(test.placed('d', 'sell', 1, 8.99), 'over_limit', 'a sale goes the other way');
select is(state, 'accepted', 'a stop''s limit is measured from its stop_price')
from earmark.place_order(test.me(), 'e', 'XYZ', 'sell', 1, 4.5, stop_price => 5);
select test.refuses($$test.amend('m', null, 12)$$, 'MK007', 'an amendment is measured too');
select earmark.set_price('OLD', 10, test.at(-3600));
select is(test.placed('f', 'buy', 1, 20, 'OLD'), 'accepted', 'a stale price makes no band');

select test.start(100000);
select earmark.set_limit('open_orders', 2, test.me());
select is(string_agg(coalesce(b.detail, b.outcome), ' '), 'accepted accepted over_limit cancelled accepted', 'a batch')
from earmark.batch((
    select
        jsonb_agg(
            jsonb_build_object('account_id', test.me()) || case n
                when 4 then '{"call": "cancel_order", "order_id": "o1"}'
                else jsonb_build_object(
                    'call', 'place_order', 'order_id', 'o' || n, 'symbol', 'XYZ', 'side', 'buy', 'quantity', 1,
                    'limit_price', 1
                )
            end
        )
    from generate_series(1, 5) as n
)) as b;
select test.refuses($$earmark.set_limit('open_orders', 1.5)$$, 'MK001', 'orders are counted in whole numbers');
select test.refuses($$earmark.set_limit('open_orders', 1, 'anne')$$, 'MK002', 'the account must exist');

select test.finish();
rollback;
