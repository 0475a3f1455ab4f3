-- A next_price venue may get its closes after an action has taken effect. A child and a stop then trade as of before
-- it, and so in the shares and the symbol of that time.
begin;
select no_plan();

create function pg_temp.bracket(action text, last_close numeric, seller text) returns text language plpgsql as $$
begin
    perform market.start();
    perform earmark.withdraw_shares(test.me(), 'none of its own', market.symbol(), 100);
    perform market.place('buy', limit_price => 50);
    perform market.place('sell', null, 60, id => 'sale', parent => 'a');
    perform market.place('sell', null, stop_price => 40, id => 'stop', oco_with => 'sale');
    execute format('select earmark.' || action, test.me(), market.symbol(), market.at('03-06 09:30'));
    perform market.sweep_at('03-06 10:00');
    perform market.close('03-04', 50), market.close('03-05', last_close);
    perform market.sweep();
    return market.outcome(seller) || ', ' || (
        select trim_scale(coalesce(sum(abs(p.quantity)), 0)) from earmark.positions as p where p.account_id = test.me()
    ) || ' left';
end;
$$;

select
    is(
        pg_temp.bracket(a.action, s.last_close, s.seller),
        format('filled 10 at %s on 03-05 16:00, 0 left', s.last_close),
        format('the %s sells what was bought, before %s', s.seller, a.name)
    )
from (
    values
    ('a split', 'record_split(%L, %L, %L, 11, 10)'),
    ('a reverse split that does not divide', 'record_split(%L, %L, %L, 1, 3)'),
    ('a rename', 'record_rename(%1$L, %2$L, ''NEW'' || %2$L, %3$L)'),
    ('a delisting', 'record_delisting(%L, %L, %L, 1)')
) as a (name, action)
cross join (values ('sale', 61), ('stop', 39)) as s (seller, last_close);

select market.finish();
rollback;
