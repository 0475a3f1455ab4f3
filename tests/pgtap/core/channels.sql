-- A channel has one kind for ever, and cannot be dropped from under an account.
begin;
select no_plan();

select test.start();
select is(kind, 'venue', 'paper exists from the start') from earmark.channels
where channel = 'paper';
select is((earmark.create_channel('stock', ' Participant ')).kind, 'participant', 'a kind is a keyword');
select test.writes_nothing($$earmark.create_channel('stock', 'participant')$$, 'a repeat changes nothing');
select test.refuses($$earmark.create_channel('stock', 'venue')$$, 'MK003', 'another kind conflicts');
select test.refuses($$earmark.drop_channel('broker')$$, 'MK007', 'a venue with accounts stays');
select test.refuses($$earmark.drop_channel('paper')$$, 'MK007', 'and so does paper');
select earmark.drop_channel('stock');
select test.refuses($$earmark.claim_messages('stock')$$, 'MK002', 'an unused one can go');

select test.finish();
rollback;
