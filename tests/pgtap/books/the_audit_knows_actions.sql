-- check_invariants works out for itself what each action must have moved.
begin;
select no_plan();

select test.start(0);
select books_test.own(10, 8);
select books_test.place('sell', 4, 9);
select books_test.dividend(1, 5);
select books_test.split(2, 1, 10);
select test.sweep_at(10);

create function pg_temp.finds(damage text, invariant text) returns text language plpgsql as $$
declare
    broken text[];
begin
    execute damage;
    broken := array(select v.invariant from earmark.check_invariants() as v);
    raise sqlstate 'P0002';
exception when sqlstate 'P0002' then
    return ok(invariant = any(broken), damage);
end;
$$;

select pg_temp.finds(damage, invariant)
from (
    values
    ('update earmark_private.actions set new_shares = 3 where kind = ''split''', 'action_follows_from_facts'),
    ('update earmark_private.actions set amount = 2 where kind = ''dividend''', 'action_follows_from_facts'),
    ('delete from earmark_private.actions where kind = ''dividend''', 'action_follows_from_facts'),
    ('update earmark_private.orders set splits = null', 'action_follows_from_facts'),
    ('delete from earmark_private.action_entries where kind = ''split''', 'position_is_sum_of_trades'),
    ('update earmark_private.positions set reserved_quantity = 4', 'reserved_is_sum_of_orders'),
    ('update earmark_private.positions set receivable = 10', 'cost_follows_from_trades'),
    ('update earmark_private.positions set income = 0', 'cost_follows_from_trades'),
    ('update earmark_private.accounts set income = 0', 'cash_is_conserved')
) as cases (damage, invariant);

select books_test.finish();
rollback;
