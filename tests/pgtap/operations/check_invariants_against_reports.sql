-- check_invariants recomputes each figure from the stored reports, so it finds one that was lost or altered.
begin;
select no_plan();

-- Corrupts the rows of the present story's account, and looks for the invariant and the words among the findings.
create function test.finds(invariant text, words text, corruption text) returns text language sql as $$
    select is(coalesce(t.watched, t.message), 'true', format('%s is named after: %s', words, corruption))
    from test.attempt(
        format(
            '%s %s account_id = test.me() returning null', replace(corruption, '@', 'earmark_private.'),
            case when corruption like '% where %' then 'and' else 'where' end
        ),
        watch => format(
            'exists (select from earmark.check_invariants(test.me()) where invariant = %L and strpos(detail, %L) > 0)',
            invariant, words
        )
    ) as t;
$$;

-- Each change is to an order's row, and the finding names the first column that it sets.
create function test.finds_in_summary(variadic changes text[]) returns setof text language sql as $$
    select test.finds('summary_follows_from_reports', split_part(change, ' ', 1), 'update @orders set ' || change)
    from unnest(changes) as change;
$$;

select test.start();
select test.buy();
select test.accepted('V1');
select test.fill('f', 20, fee => 1);
select test.finds_in_summary(
    'heard = false', 'held_count = 1', 'rejected = true', 'notional = 201', 'version = 9', 'adopted = true',
    'cancel_requests = 1', 'cancel_pending = true', 'cancelled_at = test.at(9)', 'window_passed = true',
    'booked_after_cancel = true', 'booked_beyond_limit = true', 'amended = true', 'limit_price = 11', 'price_cap = 11',
    'budget = 999', 'loosest_limit = 11', $$venue_order_id = 'V2'$$, 'venue_order_id = null',
    $$pending_amend_id = 'm'$$,
    'cancel_total = 20', 'status_total = 20', 'missing_since = test.at(1)', 'missing_overdue = true'
);
select test.finds('summary_follows_from_reports', 'excused', 'update @orders set excused_quantity = 5');
select test.finds('summary_follows_from_reports', 'quantity as placed', 'update @orders set placed_quantity = 99');
select test.finds('summary_follows_from_reports', 'limit as placed', 'update @orders set placed_limit = 9');
select test.finds('order_follows_from_facts', 'the facts imply', 'update @orders set live = false');
select test.finds(
    'fill_follows_from_reports', 'its quantity', $$update @reports set quantity = 21 where kind = 'fill'$$
);
select test.finds('fill_follows_from_reports', 'its price', $$update @reports set price = 9 where kind = 'fill'$$);
select test.finds('fill_follows_from_reports', 'its fee', $$update @reports set fee = 0 where kind = 'fill'$$);
select test.finds('fill_follows_from_reports', 'its symbol', $$update @reports set symbol = null where kind = 'fill'$$);
select test.finds('fill_follows_from_reports', 'its fee', $$update @reports set status = 'held' where kind = 'fill'$$);

select test.cancel();
select test.finds_in_summary($$cancel_pending = false, state = 'partially_filled'$$, 'cancel_requests = 2');
select test.go(7);
select earmark.report_cancelled(test.me(), 'a', test.at(600));
select test.finds_in_summary(
    $$cancelled_at = null, cancel_received_at = null, state = 'cancel_requested', live = true$$,
    'cancelled_at = test.at(601)', 'cancelled_at = test.at(599)'
);
select test.finds('summary_follows_from_reports', 'window', 'update @orders set cancel_received_at = null');
select test.finds('summary_follows_from_reports', 'window', 'update @orders set cancel_received_at = test.at(6)');
select test.finds('summary_follows_from_reports', 'cancelled_at', $$delete from @reports where kind = 'cancelled'$$);
select test.finds('order_follows_from_facts', 'the time of its window', 'delete from @deadlines');

select test.start();
select test.buy();
select earmark.report_rejected(test.me(), 'a');
select test.fill('f', 10);
select test.finds_in_summary('rejected = false', 'held_count = 0');

select test.start();
select test.buy();
select test.fill('f', 10, 11, at => 9);
select test.cancelled(5);
select test.sweep_at(35);
select test.finds_in_summary('booked_after_cancel = false', 'booked_beyond_limit = false', 'window_passed = false');

select test.start();
select test.buy();
select test.accepted('V1');
select test.amend('m', 150, 11);
select earmark.report_amended(test.me(), 'a', 'm', test.past(3), venue_order_id => 'V2');
select test.amend('n', 160, 12);
select test.claim();
select test.cancel();
select test.finds_in_summary(
    'amended = false', 'limit_price = 10', 'loosest_limit = 10', 'amended_ref = null', $$venue_order_id = 'V1'$$,
    'pending_amend_id = null', 'pending_quantity = null', 'pending_limit = 11', 'amend_overtaken = null'
);
select test.finds('summary_follows_from_reports', 'the quantity', 'update @orders set ordered_quantity = 100');
select test.finds(
    'summary_follows_from_reports', 'the quantity', $$update @amendments set quantity = 140 where amend_id = 'm'$$
);

-- The cancel's total of 50 counts 30 for the first fill, which is then corrected twice. So 15 are missing.
select test.start();
select test.buy();
select test.fill('f', 30);
select test.fill('g', 5);
select test.status(35, 2);
select test.cancelled(3, 50);
select test.correct('f', 'c1', 25, 9, 4, fee => 1);
select test.correct('c1', 'c2', 20, 8, 5, fee => 2);
select test.finds_in_summary(
    'cancel_total = 50', 'cancel_total = null', 'cancel_ceiling = 40', 'status_total = 35', 'missing_since = null',
    'corrected = false'
);
select test.finds('fill_follows_from_reports', 'fill f', format('update @reports set %s where report_id = %L', c, id))
from unnest(array['quantity = 21', 'price = 7', 'fee = 3']) as c, unnest(array['f', 'c1', 'c2']) as id;
select test.finds(
    'fill_follows_from_reports', 'names g', $$update @reports set corrects = 'g' where report_id = 'c2'$$
);
select test.finds('fill_follows_from_reports', 'its price', $$delete from @reports where report_id = 'c2'$$);
select test.finds(
    'summary_follows_from_reports', 'status_total',
    $$update @reports set venue_time = test.at(2) where report_id = 'c1'$$
);
select test.finds(
    'summary_follows_from_reports', 'cancel_total', $$update @reports set quantity = 51 where kind = 'cancelled'$$
);

select test.start(5000);
select test.own(100);
select test.buy(200);
select count(test.fill('f' || n, 1, 9 + n % 2, n)) from generate_series(1, 100) as n;
select test.sell(30, 10, 's');
select test.fill('f', 30, 12, 101, id => 's');
select test.finds('cost_follows_from_trades', 'the position: the cost', 'update @positions set cost = cost + 1e-18');
select test.finds('cost_follows_from_trades', 'the position: realized_pnl', 'update @positions set realized_pnl = 0');
select test.finds('cost_follows_from_trades', 'number of trades', 'update @positions set trades = 0');
select test.finds('cost_follows_from_trades', 'the cost', $$update @transfers set price = 7 where kind = 'shares'$$);
select test.fill('late', 1, 10, 100.5);
select test.finds('cost_follows_from_trades', 'checkpoint', format('update @cost_checkpoints set basis.%s = 1', figure))
from unnest(array['quantity', 'cost', 'realized_pnl']) as figure;
select test.finds('cost_follows_from_trades', 'the position', 'update @positions set stale_from = null');

select test.finish();
rollback;
