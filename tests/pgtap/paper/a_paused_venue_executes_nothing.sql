begin;
select plan(4);
select paper_test.start();

select earmark.place_order('a', 'resting', 'AAPL', 'buy', 10, 90);
select paper_test.drain();
select earmark.pause_channel('paper');
select earmark.set_price('AAPL', 90);
select earmark.place_order('a', 'new', 'AAPL', 'buy', 10, 90);
select is(earmark_paper.step('a') + (select done from earmark.sweep()), 0, 'neither a step nor a pass does anything');
select is(
    (select next_due_at from earmark.sweep()), '2025-03-04 15:05+00', 'only the unanswered message will be due'
);
select earmark.resume_channel('paper');
select is((select done from earmark.sweep()), 2, 'both orders fill when it is resumed');

select earmark.create_channel('real', 'venue');
select earmark.open_account('b', 1000, 'real');
select earmark.place_order('b', 'o', 'AAPL', 'buy', 1);
select is(earmark_paper.step('b') + earmark_paper.step(), 0, 'other venues'' orders are never touched');

select finish();
rollback;
