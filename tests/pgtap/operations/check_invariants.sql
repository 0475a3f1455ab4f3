-- check_invariants catches a corruption of each kind.
begin;
select no_plan();

select test.start(1000);
select test.own(100);
select test.buy(50);
select test.fill('f', 20, fee => 1);
select test.sell(30, 10, 's');
select test.fill('f', 10, id => 's');
select earmark.place_order('ann', 'expiring', 'XYZ', 'buy', 1, 1, expires_at => test.at(60));
select earmark.open_account('bob', 10, 'broker');
select earmark.charge_fee('bob', 'fee', 15);
select earmark.open_account('sound', 10, 'broker');

select throws_ok('update earmark_private.' || corruption, '23514', null, 'the database refuses: ' || corruption)
from
    unnest(array[
        'accounts set reserved = -1', 'positions set reserved_quantity = -1', 'orders set reserved = -1',
        'orders set reserved_quantity = -1', 'orders set filled_quantity = -1',
        $$orders set side = 'banana'$$, $$orders set state = 'Filled'$$, $$orders set time_in_force = ''$$,
        $$reports set kind = 'banana'$$, $$reports set status = 'banana'$$, $$reports set objection = 'banana'$$,
        $$deadlines set kind = 'banana'$$
    ]) as corruption;

-- Some corruptions can come about only once that guard is gone.
alter domain earmark_private.non_negative drop constraint holds_and_fills_are_never_negative;

create function test.catches(invariant text, account text, corruption text) returns text language sql as $$
    select is(
        coalesce(t.watched, t.message), '(t,t,f)',
        format('%s is broken, for %s alone, by: update %s', invariant, account, corruption)
    )
    from test.attempt(
        format('update earmark_private.%s returning null', corruption),
        watch => format($watch$(
            exists (select from earmark.check_invariants() where invariant = %1$L and account_id = %2$L),
            exists (select from earmark.check_invariants(%2$L) where invariant = %1$L and detail <> ''),
            exists (select from earmark.check_invariants('sound'))
        )$watch$, invariant, account)
    ) as t;
$$;

select test.catches('never_negative', 'ann', $$accounts set reserved = -1 where account_id = 'ann'$$);
select test.catches('never_negative', 'ann', $$orders set reserved = -1 where order_id = 'a'$$);
select test.catches(
    'cash_is_conserved', 'ann', $$accounts set funded = funded + 1 where account_id = 'ann'$$
);
select test.catches(
    'cash_is_conserved', 'ann', $$accounts set spent = spent + 0.000000000000000001 where account_id = 'ann'$$
);
select test.catches('cash_is_conserved', 'ann', $$orders set spent = 0 where order_id = 's'$$);
select test.catches('cash_is_conserved', 'ann', 'reports set booked_fee = 0');
select test.catches('cash_is_conserved', 'bob', $$transfers set amount = 14 where kind = 'fee'$$);
select test.catches(
    'shortfall_has_incident', 'bob', $$incidents set resolved_at = now(), resolution = 'cleared'$$
);
select test.catches('shortfall_has_incident', 'ann', 'positions set quantity = 1');
select test.catches('quantities_add_up', 'ann', $$orders set filled_quantity = 21 where order_id = 'a'$$);
select test.catches('reserved_is_sum_of_orders', 'ann', $$orders set reserved = 1 where order_id = 'a'$$);
select test.catches('reserved_is_sum_of_orders', 'ann', 'positions set reserved_quantity = 0');
select test.catches('position_is_sum_of_trades', 'ann', 'positions set quantity = quantity + 1');
select test.catches(
    'position_is_sum_of_trades', 'ann', $$transfers set quantity = 99 where kind = 'shares'$$
);
select test.catches('order_follows_from_facts', 'ann', $$orders set state = 'filled' where order_id = 'a'$$);
select test.catches('entry_balances', 'ann', $$steps set spent_change = 'NaN'$$);
select test.catches(
    'ledger_matches_balances',
    'ann',
    'steps set reserved_change = reserved_change + 1, spent_change = spent_change - 1'
);

select test.finish();
rollback;
