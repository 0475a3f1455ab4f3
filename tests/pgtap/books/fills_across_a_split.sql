-- Each fill is in the shares of its own time, in whatever order the facts arrive.
begin;
select no_plan();

select books_test.always(
    $$books_test.place('buy', 100, 10), test.go(20)$$,
    array[$$test.fill('f', 60, 10, 1)$$, 'books_test.split(10, 1, 10)', $$test.fill('g', 40, 10, 2)$$],
    '1000; ~ 1000 at 1, 0', 'fills that were executed before it are split, however late they come'
);
select books_test.always(
    $$books_test.place('buy', 100, 10), test.go(20)$$,
    array[$$test.fill('f', 60, 10, 1)$$, 'books_test.split(10, 1, 10)', $$test.fill('g', 400, 1, 11)$$],
    '1000; ~ 1000 at 1, 0', 'one after it is in the new shares, and is held until the split is known'
);
select test.order_is('state=filled filled_quantity=100 average_price=10', 'the order stays in its own shares');
select books_test.always(
    $$books_test.place('buy', 100, 10), test.go(20)$$,
    array[$$test.fill('f', 60, 10, 1)$$, 'books_test.split(10, 1, 10)', $$test.correct('f', 'c', 50, 10, 15)$$],
    '1500; ~ 500 at 1, 0', 'a correction is in its fill''s shares'
);

select test.start();
select books_test.place('buy', 1, 30);
select books_test.split(3, 1, 10);
select test.fill(id, 1, 10, 11) from unnest('{f,g,h}'::text[]) as id;
select test.order_is('state=filled filled_quantity=1', 'later fills are summed, and then converted');
select test.incidents_are('', 'and meet the limit');

select test.start();
select books_test.place('buy', 10, 30);
select books_test.split(3, 1, 10);
select test.fill('f', 3, 11, 11);
select test.incidents_are('contradiction', '11 for a third of a share is beyond a limit of 30');

select test.start();
select books_test.place('buy', 100, 10);
select test.fill('f', 50, 20, 11);
select books_test.split(1, 4, 10);
select books_test.sweep();
select test.order_is('filled_quantity=200', 'a split that is recorded late has the fills counted again');
select
    is(
        array_agg(summary),
        array['Its fills were counted again across a split, making 200 filled. 500.00 released.'],
        'and the timeline says so'
    )
from earmark.timeline
where account_id = test.me() and event = 'restated';
select test.incidents_are('contradiction', 'an excess stays booked, and is a contradiction');
select test.resolve('contradiction', 'book');
select test.incidents_are('', 'which an operator can accept');

select test.start();
select books_test.place('buy', 10, 10);
select test.fill('f', 10, 10, 1);
select books_test.split(2, 1, 10);
select test.correct('f', 'bust', 0, at => 20);
select books_test.sweep();
select test.order_is('state=cancel_requested reason=corporate_action', 'an order that a bust opens gets its cancel');

select test.start();
select books_test.place('buy', 100, 10);
select books_test.split(2, 1, 10);
select test.fill('f', 20, 5, 11);
select test.fill('f', 20, 5, 9);
select test.order_is('filled_quantity=20', 'a fill that proves to be earlier is in the old shares');
select books_test.position_is('quantity=40', 'and is split');

select books_test.finish();
rollback;
