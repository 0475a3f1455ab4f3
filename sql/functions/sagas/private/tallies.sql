-- Counts that last. Each is the sum of some rows, and a transaction adds to any that nobody else has locked. Above
-- READ COMMITTED it adds a row, because one that another saga had just used would fail to serialize.

create or replace function earmark_private.tally_name(name text, completed integer, compensated integer)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
    if current_setting('transaction_isolation') = 'read committed' then
        update earmark_private.saga_tallies as t
        set completed = t.completed + completed, compensated = t.compensated + compensated
        where t.tally_id = (
            select free.tally_id from earmark_private.saga_tallies as free
            where free.name = name collate "C"
            order by free.tally_id limit 1 for update skip locked
        );
    end if;
    if not found then
        insert into earmark_private.saga_tallies (name, completed, compensated) values (name, completed, compensated);
    end if;
end;
$$;

create or replace function earmark_private.tally_sagas(completed text[], compensated text[])
returns void language plpgsql as $$
declare
    name text;
begin
    -- Each array has a saga's name once for each that has ended so.
    loop
        name := coalesce(completed[1], compensated[1]);
        exit when name is null;
        perform earmark_private.tally_name(
            name, cardinality(array_positions(completed, name)), cardinality(array_positions(compensated, name))
        );
        completed := array_remove(completed, name);
        compensated := array_remove(compensated, name);
    end loop;
end;
$$;

create or replace function earmark_private.tally_step(saga_id text, task text, counted text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
    saga earmark_private.sagas := earmark_private.load_saga(saga_id);
    definition earmark_private.saga_definitions := earmark_private.definition_of(saga);
    step text := definition.step_names[earmark_private.place_of(definition, task)];
begin
    -- Core calls this too, when it opens a saga's incident.
    if current_setting('transaction_isolation') = 'read committed' then
        update earmark_private.step_tallies as t
        set total = t.total + 1
        where t.ctid = (
            select free.ctid from earmark_private.step_tallies as free
            where free.name = saga.name and free.step = step collate "C" and free.counted = counted collate "C"
            order by free.tally_id limit 1 for update skip locked
        );
    end if;
    if not found then
        insert into earmark_private.step_tallies (name, step, counted, total) values (saga.name, step, counted, 1);
    end if;
end;
$$;
