-- A bust or an amendment can make a filled order live again. It then trades or ends as any live order does.
begin;
select no_plan();
select paper_test.start();

create function paper_test.bust(id text) returns void language sql as $$
    select earmark.report_correction('a', id, f.fill_id, 'bust of ' || f.fill_id, 0, f.price, earmark.clock())
    from earmark.fills as f
    where f.order_id = id;
$$;

create function paper_test.outcome(id text) returns text language sql as $$
    select concat_ws(' ', paper_test.progress(id), o.reason, 'holds', o.reserved)
    from earmark.orders as o
    where o.order_id = id;
$$;

select earmark.place_order('a', id, 'AAPL', 'buy', 1, 100)
from unnest(array['gtc', 'cancel', 'amend', 'raised', 'part']) as id;
select earmark.place_order('a', id, 'AAPL', 'buy', 1, 100, id) from unnest(array['day', 'ioc']) as id;
select earmark.place_order('a', 'expiring', 'AAPL', 'buy', 1, 100, expires_at => '2025-03-04 17:00+00');
select earmark.place_order('a', 'market', 'AAPL', 'buy', 1);
select paper_test.drain();
select is_empty('select * from earmark_paper.book', 'the venue has filled these orders and forgotten them');

select earmark.set_price('AAPL', 110, kind => 'end_of_day');
select paper_test.bust(order_id) from earmark.orders
where order_id not in ('raised', 'part');
select earmark.report_correction('a', 'part', 'paper-1', 'less', 0.25, 100, earmark.clock()) from generate_series(1, 2);
select earmark.report_amended('a', 'raised', 'by hand', earmark.clock(), 3);
select earmark.cancel_order('a', 'cancel');
select earmark.amend_order('a', 'amend', '1', limit_price => 110);
select paper_test.drain();
select is(paper_test.outcome('gtc'), 'working 0/1 holds 100.00', 'a busted limit order rests');
select is(paper_test.outcome('cancel'), 'cancelled 0/1 holds 0.00', 'can be cancelled, with a total');
select is(paper_test.outcome('amend'), 'filled 1/1 holds 0.00', 'and can be amended');
select is(paper_test.outcome('ioc'), 'cancelled 0/1 not_filled_at_once holds 0.00', 'an ioc order has one more try');
select paper_test.wait('15 minutes');
select is(paper_test.outcome('market'), 'cancelled 0/1 deadline holds 0.00', 'a market order ends at its deadline');
select paper_test.wait('2 hours');
select is(paper_test.outcome('expiring'), 'cancelled 0/1 expired holds 0.00', 'expires_at ends one');
select paper_test.wait('7 hours');
select is(paper_test.outcome('day'), 'cancelled 0/1 expired holds 0.00', 'and so does the end of its day');

select earmark.set_price('AAPL', 99, kind => 'end_of_day');
select paper_test.drain();
select is(average_price, 99.0, 'a price that reaches it fills it') from earmark.orders
where order_id = 'gtc';
select is(paper_test.progress('part'), 'filled 1/1', 'as it does the rest of a fill that was made smaller');
select is(paper_test.progress('raised'), 'filled 3/3', 'and of a quantity that was raised');
select paper_test.bust('gtc');
select earmark_paper.step('a');
select is(paper_test.progress('gtc'), 'filled 1/1', 'however often it is busted, and in one account''s step too');

select earmark.place_order('a', 'twice amended', 'AAPL', 'buy', 1, 50);
select earmark_paper.step('a');
select earmark.amend_order('a', 'twice amended', 'z', limit_price => 60);
select earmark_paper.step('a');
select earmark.amend_order('a', 'twice amended', 'y', limit_price => 99);
select earmark_paper.step('a');
select earmark.set_price('AAPL', 120);
select paper_test.bust('twice amended');
select earmark.amend_order('a', 'twice amended', 'x', limit_price => 70);
select earmark_paper.step('a');
select is(limit_price, 70.0, 'a new amendment comes after the earlier ones, on a frozen clock too')
from earmark.orders
where order_id = 'twice amended';
select earmark.cancel_order('a', 'twice amended');
select earmark.set_price('AAPL', 99);

select earmark.place_order('a', 'early', 'AAPL', 'buy', 1, 98);
select paper_test.drain();
select earmark.report_correction('a', 'early', 'paper-1', 'bust', 0, 98, earmark.clock());
select earmark.set_price('AAPL', 98);
select paper_test.drain();
select is(paper_test.progress('early'), 'filled 1/1', 'a bust may come before its fill');

select earmark.place_order('a', 'by hand', 'AAPL', 'buy', 1, 100);
select earmark.place_order('a', 'stop', 'AAPL', 'buy', 1, 100, venue_options => '{"stop_price": 200}');
select earmark.place_order('a', 'theirs', 'AAPL', 'buy', 1, 100);
select earmark.report_accepted('a', 'theirs', 'X1');
select earmark.adopt_order('a', 'adopted', 'AAPL', 'buy', 1, 100);
select earmark.report_fill('a', id, 'f', 1, 100, earmark.clock())
from unnest(array['by hand', 'stop', 'theirs', 'adopted']) as id;
select paper_test.bust(id) from unnest(array['by hand', 'stop', 'theirs', 'adopted']) as id;
select paper_test.drain();
select is(paper_test.progress('by hand'), 'filled 1/1', 'the busted fill may be one that was reported by hand');
select is(
    paper_test.outcome('stop'), 'cancelled 0/1 unsupported venue_options: stop_price holds 0.00',
    'an order with an option ends'
);
select is(paper_test.progress(id), 'working 0/1', 'an order that lives elsewhere is left alone: ' || id)
from unnest(array['theirs', 'adopted']) as id;

select earmark.configure('paper_delay', '10 seconds');
select earmark.configure('paper_reorder_rate', '1');
select earmark.place_order('a', id, 'AAPL', 'buy', 10, 90) from unnest(array['in flight', 'held']) as id;
select paper_test.drain();
select paper_test.wait('10 seconds');
select earmark.report_fill('a', 'in flight', 'f', 4, 90, earmark.clock());
select earmark.set_price('AAPL', 90);
select paper_test.drain();
select paper_test.bust('in flight');
select earmark.report_fill('a', 'held', 'f', 4, 90, earmark.clock());
select paper_test.wait('10 seconds') from generate_series(1, 2);
select is(paper_test.progress('in flight'), 'filled 10/10', 'a bust may come while the last fill is on its way');
select is(paper_test.progress('held'), 'partially_filled 4/10', 'a held fill of the venue''s is not made again');
select earmark.resolve_incident(incident_id, 'dismiss', 'Too much.') from earmark.incidents
where resolved_at is null;
select paper_test.wait('1 minute');
select paper_test.wait('10 seconds');
select is(paper_test.progress('held'), 'filled 10/10', 'until an operator has dismissed it');

select is_empty('select * from earmark_paper.book', 'the venue forgets them all again');
select paper_test.books_are_right();
select finish();
rollback;
