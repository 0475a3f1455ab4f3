-- A venue's history gives a fill with its corrected figures. That is a repeat, and the other copy is the original.
begin;
select no_plan();

create function test.outcome() returns text language sql as $$
    select test.sweep_at(100);
    select format(
        'filled=%s spent=%s reserved=%s executed=%s held=%s incidents=%s', o.filled_quantity, o.spent, o.reserved,
        (select extract(epoch from min(f.executed_at) - test.at(0))::integer from earmark.fills as f
            where f.account_id = test.me()),
        (select count(*) from earmark.held_reports as h where h.account_id = test.me()),
        (select string_agg(i.kind, ' ') from earmark.incidents as i
            where i.account_id = test.me() and i.resolved_at is null)
    )
    from test.the_order() as o;
$$;

select test.start();
select test.buy(20, 50);
select test.fill('f', 20, 50);
select test.correct('f', 'c', 20, 50, fee => 1.35);
select is(test.fill('f', 20, 50, fee => 1.35), 'duplicate', 'a copy with the corrected figures is a repeat');
select test.order_is('spent=1001.35 version=3 needs_attention=false', 'and takes no step');
select is(test.fill('f', 20, 50, fee => 1.35), 'duplicate', 'however often it comes');
select is(test.fill('f', 20, 50, fee => 2), 'held', 'other figures are a contradiction still');

select test.start();
select test.buy(20, 50);
select test.fill('f', 20, 50, fee => 1.35);
select test.correct('f', 'c', 20, 50, fee => 1.35);
select is(test.fill('f', 20, 50), 'applied', 'the original is news when it comes after the copy');
select is(test.fill('f', 20, 50), 'duplicate', 'once');
select is(summary, 'Fill f came twice, as it was before and after a correction.', 'and the story tells it')
from earmark.timeline
where account_id = test.me() and version = 4;

select is(
    array(select test.in_every_order('test.buy(20, 50)', array[
        $$test.fill('f', 20, 50)$$, $$test.correct('f', 'c', 20, 50, fee => 1.35)$$,
        $$test.fill('f', 20, 50, fee => 1.35)$$
    ], 'test.outcome()')),
    array['filled=20 spent=1001.35 reserved=0.00 executed=1 held=0 incidents='],
    'a fill, a correction of its fee and the history''s copy give one result in every order'
);

-- If the copy passed for the original, the total of 30 would be 10 short.
select is(
    array(select test.in_every_order('test.buy(100, 10)', array[
        $$test.fill('f', 30, at => 2)$$, $$test.cancelled(3, 30)$$, $$test.correct('f', 'c', 20, at => 4)$$,
        $$test.fill('f', 20, at => 1)$$
    ], 'test.outcome()')),
    array['filled=20 spent=200.00 reserved=0.00 executed=1 held=0 incidents='],
    'an earlier total is compared with the original, and the earliest time of any copy counts'
);

select is(
    array(select test.in_every_order('test.buy(100, 10), test.status(30, 2)', array[
        $$test.fill('f', 30)$$, $$test.correct('f', 'c', 20, at => 4)$$, $$test.fill('f', 20)$$,
        $$test.correct('f', 'back', 30, at => 5)$$
    ], 'test.outcome()')),
    array['filled=30 spent=300.00 reserved=700.00 executed=1 held=0 incidents='],
    'the original is known even where the venue corrects the fill back to it'
);

select is(
    array(select test.in_every_order('test.buy(100, 10), test.status(30, 2)', array[
        $$test.fill('f', 30)$$, $$test.correct('f', 'same', 30, at => 4)$$, $$test.fill('f', 20)$$,
        $$test.correct('f', 'c', 20, at => 5)$$
    ], 'test.outcome()')),
    array['filled=20 spent=200.00 reserved=800.00 executed=1 held=0 incidents='],
    'or where a correction changed nothing'
);

select is(
    array(select test.in_every_order('test.buy(100, 10)', array[
        $$test.fill('f', 150)$$, $$test.correct('f', 'c', 120, at => 4)$$, $$test.correct('c', 'd', 90, at => 5)$$,
        $$test.fill('f', 120)$$
    ], 'test.outcome()')),
    array['filled=90 spent=900.00 reserved=100.00 executed=1 held=0 incidents='],
    'a copy may match any correction of the chain, while the fill is held'
);

select test.start();
select test.buy();
select test.fill('f', 30, at => 6);
select test.cancelled(5);
select test.correct('f', 'c', 20, at => 7);
select test.incidents_are('contradiction', 'a booked fill is later than the cancel');
select is(test.fill('f', 20, at => 4), 'duplicate', 'its copy has an earlier time');
select test.incidents_are('', 'which counts at once');

select test.start();
select test.buy();
select test.fill('f', 20);
select test.fill('g', 10);
select test.correct('g', 'c', 30);
select is(test.fill('f', 30), 'held', 'the correction of another fill explains nothing');

select test.start();
select test.buy();
select test.fill('f', 20);
select test.correct('f', 'd', 150, at => 3);
select test.correct('f', 'c', 20);
select is(test.fill('f', 30), 'held', 'a copy does not replace figures that are booked with no correction applied');
select test.order_is('filled_quantity=20', 'and they stay booked');

select test.start();
select test.fill('f', 20);
select test.fill('f', 30);
select test.correct('f', 'c', 20, at => 4);
select test.status(30, 2);
select earmark.adopt_order(test.me(), 'a', 'XYZ', 'buy', 100, 10);
select is(
    test.outcome(), 'filled=20 spent=200.00 reserved=800.00 executed=1 held=0 incidents=',
    'copies that came before their order was adopted are sorted out too'
);

select test.finish();
rollback;
