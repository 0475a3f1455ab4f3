begin;
set local search_path = saga_test, public;
select no_plan();

select set_up();
select earmark.define_saga('s', jsonb_build_array(step('a')));
select count(*) from generate_series(1, 500) as n, earmark.start_saga('s', n::text);
select count(*) from earmark.claim_messages('p', 500, '1 hour');
select advance('5 minutes');
create temporary table listed as
select array_agg(incident_id order by incident_id desc) as ids from earmark.incidents;
select count(earmark.reply(message_id, 'succeeded')) from earmark.saga_steps
where business_id like '%0';

create temporary table returned as
select
    r.incident_id,
    r.resolution,
    r.ordinality
from listed, earmark.resolve_incidents(listed.ids, 'retry', 'it is up again') with ordinality as r;
select results_eq(
    'select resolution, count(*) from returned group by 1 order by 1',
    $$values ('cleared', 50::bigint), ('retry', 450)$$,
    'those that closed meanwhile are no error, and the rest are retried'
);
select is(array_agg(incident_id order by ordinality), (select l.ids from listed as l), 'a row each, in order')
from returned;
select is(count(*), 450::bigint, 'their messages come again') from earmark.claim_messages('p', 500);

select advance('5 minutes');
select throws_ok(
    $$select earmark.resolve_incidents(array_agg(incident_id), 'book', 'x') from earmark.incidents$$, 'MK007', null,
    'an action that does not apply is refused'
);
select throws_ok($$select earmark.resolve_incidents('{0}', 'retry', 'x')$$, 'MK002', null, 'and so is an unknown id');
select throws_ok($$select earmark.resolve_incidents('{null}', 'retry', 'x')$$, 'MK001', null, 'and a null');

select finish();
rollback;
