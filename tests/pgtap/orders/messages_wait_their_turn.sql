-- Nothing overtakes a submit, a cancel waits behind an amendment, and a finished order sends nothing.
begin;
select no_plan();

select test.start();
select test.buy();
select test.amend('m', 150);
select test.outbox_is('amend submit', 'each is written with its cause');
select is(test.claim(), '', 'and waits for the submit');
select test.go(10);
select is(test.claim(), 'submit#2', 'which alone comes again');
select test.fill('f', 10);
select is(test.claim(), 'amend', 'any report answers it, and the amendment goes next');
select test.cancel();
select test.fill('g', 10);
select is(test.claim(), '', 'other reports leave its lease alone');
select test.outbox_is('amend cancel', 'and do not answer it');
select test.amended('unasked', null, 9);
select test.outbox_is('amend cancel', 'nor does the confirmation of another amendment');
select test.amended('m', at => 4);
select is(test.claim(), 'cancel', 'the cancel goes last');
select test.cancelled(11);
select test.outbox_is('', 'answered messages are not kept');

select test.start();
select test.buy();
select test.accepted();
select test.amend('m', 150);
select test.claim();
select test.cancel();
select earmark.report_amend_rejected(test.me(), 'a', 'm');
select is(test.claim(), 'cancel', 'a refused amendment lets the cancel go too');

select test.start();
select test.buy();
select test.amend('m', 50);
select earmark.report_rejected(test.me(), 'a');
select test.outbox_is('', 'a rejected order withdraws its amendment');

select test.start();
select test.buy();
select test.cancel();
select test.outbox_is('cancel submit', 'a cancel is written at once');
select is(test.claim(), '', 'and waits for the submit too');
select earmark.report_rejected(test.me(), 'a');
select test.outbox_is('', 'a rejected order withdraws its cancel');

select test.start();
select test.buy();
select test.amend('m', null, 9);
select test.fill('f', 100);
select test.outbox_is('', 'so does a filled one');

select test.start();
select test.buy();
select test.amend('m', 150);
select test.cancelled(5);
select test.outbox_is('', 'and a cancelled one');
select test.order_is('reserved=1500', 'though the unanswered amendment may have taken effect');
select test.sweep_at(35);
select test.order_is('reserved=0', 'until the window has passed');

select test.finish();
rollback;
