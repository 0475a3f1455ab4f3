-- A live price that a later one has overtaken is not the symbol's price, but it happened.
begin;
select no_plan();

create function market.overtaken(local_time text, price numeric) returns void language sql as $$
    select earmark.set_price(market.symbol(), price, market.at(local_time));
    select market.sweep();
$$;

select market.start('last_price');
select market.place('sell', stop_price => 45);
select market.place('buy', limit_price => 45, id => 'limit');
select market.live('03-04 14:02', 49);
select market.sweep();
select market.overtaken('03-04 13:59', 44);
select is(market.outcome(), 'accepted', 'one from before a stop''s placing triggers nothing');
select market.overtaken('03-04 14:01', 44);
select is((test.the_order()).triggered_at, market.at('03-04 14:01'), 'one from after it does');
select is(market.outcome(), 'filled 10 at 49 on 03-04 14:02', 'the symbol''s price stays the newest');
select is(market.outcome('limit'), 'working', 'and a last_price venue fills at no other');

select market.start('next_price');
select market.place('buy', limit_price => 45);
select market.live('03-04 14:01', 48);
select market.live('03-04 14:03', 49);
select market.overtaken('03-04 14:01', 44);
select is(market.outcome(), 'working', 'a next_price venue tries each as_of once');
select market.overtaken('03-04 14:02', 44);
select is(market.outcome(), 'filled 10 at 44 on 03-04 14:02', 'and fills at one that it has not tried');

select market.finish();
rollback;
