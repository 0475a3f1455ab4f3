-- A call that the server could not carry out has not been refused, so the calls after it must not run without it.
begin;
select no_plan();

select test.start(0);

create function test.fail() returns trigger language plpgsql as $$
begin
    raise exception 'failed' using errcode = new.transfer_id;
end;
$$;
create trigger fail before insert on earmark_private.transfers for each row execute function test.fail();

-- The deposit raises `code`.
create function test.deposit_and_buy(code text, before jsonb default '[]') returns text language sql as $$
    select string_agg(b.outcome, ' ' order by b.ordinal)
    from earmark.batch(before || jsonb_build_array(
        jsonb_build_object('call', 'deposit', 'account_id', 'ann', 'transfer_id', code, 'amount', 10),
        jsonb_build_object(
            'call', 'place_order', 'account_id', 'ann', 'order_id', code, 'symbol', 'XYZ', 'side', 'buy',
            'quantity', 1, 'limit_price', 10
        )
    )) as b;
$$;

select
    test.refuses(
        format('test.deposit_and_buy(%L, %L)', fault.code, earlier.calls), fault.code, fault.code || earlier.place
    )
from string_to_table('53100 53200 57P01 58030 XX001 08006 40001 40P01 55P03 55000 25006 42P01', ' ') as fault (code)
cross join (
    values ('[]', ' fails the batch'), ('[{"call": "nonsense"}]', ' does so after a bad call too')
) as earlier (calls, place);
select is_empty('select * from earmark.orders', 'and no order was rejected for want of the deposit');

select is(test.deposit_and_buy(refusal.code), 'error rejected', refusal.code || ' from a trigger refuses one call')
from string_to_table('P0001 23514 42501 PT402', ' ') as refusal (code);

select test.finish();
rollback;
