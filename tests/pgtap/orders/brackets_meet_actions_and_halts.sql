-- No held-back order goes out in shares that no longer exist, or under a halt.
begin;
select no_plan();

select test.start();
select test.buy();
select linked_test.child('sale', null);
select linked_test.stop('stop', 9, oco_with => 'sale');
select earmark.record_split('s1', 'XYZ', test.at(10), 2, 1);
select test.go(11);
select test.fill('f', 100, at => 5);
select test.order_is('state=cancelled reason=corporate_action', 'a child from before a split is not sent', 'sale');
select test.order_is('state=cancelled reason=corporate_action', 'nor is its stop', 'stop');
select linked_test.child('again', null, 6);
select test.order_is('quantity=200', 'a child from after it takes the parent''s shares as they are now', 'again');

select test.start();
select test.go(100);
select earmark.deposit_shares(test.me(), 'shares', 'XYZ', 100, 8);
select test.sell(100, 60);
select test.accepted();
select linked_test.stop('stop', 45, oco_with => 'a');
select linked_test.price(44, 101);
select test.cancelled(102, 30);
select earmark.record_split('s2', 'XYZ', test.at(110), 2, 1);
select test.go(111);
select test.fill('f', 30, 60, 101);
select test.order_is('state=cancelled reason=corporate_action', 'a triggered stop that waits is not sent', 'stop');
select test.position_is('quantity=140 reserved_quantity=0', 'and holds nothing');

select test.start();
select test.go(200);
select earmark.deposit_shares(test.me(), 'shares', 'XYZ', 100, 8);
select test.sell(100, 60);
select test.accepted();
select earmark.record_split('s3', 'XYZ', test.at(210), 2, 1);
select test.sweep_at(211);
select test.refuses($$linked_test.stop('x', 20, oco_with => 'a')$$, 'MK007', 'a sale in old shares gets no stop');
select earmark.report_cancel_rejected(test.me(), 'a', 1);
select test.sweep_at(213);
select test.order_is('state=cancel_requested reason=corporate_action', 'and its cancel is asked for until it ends');

select test.start();
select test.go(300);
select test.buy();
select test.accepted();
select linked_test.child('sale', null);
select linked_test.stop('stop', 9, oco_with => 'sale');
select earmark.halt('h', 'A test.', test.me());
select paper_test.drain();
select test.fill('f', 100, at => 301);
select test.order_is('state=cancelled reason=halted', 'a halt cancels what is held back', 'sale');
select test.outbox_is('', 'so the parent''s fill sends nothing');

select test.finish();
rollback;
