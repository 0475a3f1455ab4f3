-- Which node a call goes to. Where none has what a call names, node 0 gives the answer or the error for that.

create function earmark_routes.node_of(key text)
returns integer language sql stable
return coalesce(earmark_routes.node_among(key, earmark_routes.node_count()), 0);

create function earmark_routes.all_nodes()
returns setof integer language sql stable as $$
    select generate_series(0, earmark_routes.node_count() - 1);
$$;

create function earmark_routes.nodes_at_random()
returns setof integer language sql as $$
    -- For calls that share max_count, so that no node starves.
    select n from earmark_routes.all_nodes() as n order by random();
$$;

create function earmark_routes.is_up(node integer)
returns boolean language plpgsql stable as $$
begin
    return earmark_routes.version(node) is not null;
exception when connection_failure then
    return false;
end;
$$;

create function earmark_routes.confirmed_count()
returns integer language plpgsql stable as $$
declare
    node_count constant integer := earmark_routes.node_count();
    statement constant text := extract(epoch from statement_timestamp())::text;
    first constant integer := coalesce(nullif(current_setting('earmark.confirmed_by', true), '')::integer, 0);
    node integer;
    objection text;
begin
    -- For callers that go on to the nodes themselves. A split gives every node another place, so one node's word is
    -- enough, once a statement. The one that answered last is asked first, since a dead host is slow to fail.
    if current_setting('earmark.confirmed_at', true) = statement then
        return node_count;
    end if;
    for turn in 0..node_count - 1 loop
        node := (first + turn) % node_count;
        begin
            perform earmark_routes.version(node);
            perform set_config('earmark.confirmed_by', node::text, false);
            objection := null;
            exit;
        exception when connection_failure then
            objection := coalesce(objection, substring(sqlerrm from '^the database at the address of .*'));
        end;
    end loop;
    if objection is not null then
        -- Not 08006, which workers wait out with the nodes that they know.
        raise exception 'this router does not know the cluster''s nodes: %', objection using errcode = 'MK007',
            hint = 'It may have missed a split. earmark cluster create, with all of the nodes, mends a router.';
    end if;
    perform set_config('earmark.confirmed_at', statement, true);
    return node_count;
end;
$$;

create function earmark_routes.first_up()
returns integer language plpgsql stable as $$
begin
    for node in 0..earmark_routes.node_count() - 2 loop
        if earmark_routes.is_up(node) then
            return node;
        end if;
    end loop;
    return earmark_routes.node_count() - 1;
end;
$$;

create function earmark_routes.find_messages(message_ids uuid[], out homes jsonb, out missed integer[])
language plpgsql stable as $$
begin
    -- homes has the node of each message that was found, by its id. missed has the nodes that could not be asked.
    homes := '{}';
    for node in 0..earmark_routes.node_count() - 1 loop
        exit when homes ?& message_ids::text[];
        begin
            homes := homes || coalesce(
                (select jsonb_object_agg(id, node) from earmark_routes.known_messages(node, message_ids) as id), '{}'
            );
        exception when connection_failure then
            missed := missed || node;
        end;
    end loop;
end;
$$;

create function earmark_routes.node_with_message(message_id uuid)
returns integer language plpgsql stable as $$
declare
    search constant record := earmark_routes.find_messages(array[message_id]);
begin
    if not search.homes ? message_id::text then
        perform earmark_routes.raise_if_missed(search.missed, 'the message was not found');
    end if;
    return coalesce((search.homes ->> message_id::text)::integer, 0);
end;
$$;

create function earmark_routes.find_incidents(incident_ids bigint[])
returns table (incident_id bigint, node integer) language plpgsql stable as $$
declare
    unplaced bigint[] := array(select distinct unnest(incident_ids));
    known bigint[];
    missed integer[];
begin
    -- A row for each id. Its node is null if no node has it.
    for asked in 0..earmark_routes.node_count() - 1 loop
        exit when cardinality(unplaced) = 0;
        begin
            known := array(select earmark_routes.known_incidents(asked, unplaced));
            unplaced := array(select unnest(unplaced) except select unnest(known));
            return query select unnest(known), asked;
        exception when connection_failure then
            missed := missed || asked;
        end;
    end loop;
    if cardinality(unplaced) > 0 then
        perform earmark_routes.raise_if_missed(missed, 'an incident was not found');
    end if;
    return query select unnest(unplaced), null::integer;
end;
$$;

create function earmark_routes.node_with_incident(incident_id bigint)
returns integer language sql stable as $$
    select coalesce(f.node, 0) from earmark_routes.find_incidents(array[$1]) as f;
$$;

create function earmark_routes.node_that_ended(undo text, id text, ended integer[], stands integer[], missed integer[])
returns setof integer language plpgsql stable as $$
begin
    -- What undo has ended on any node must not begin on one that never had it. So the former alone answers a repeat.
    if ended is null then
        return;
    elsif stands is not null then
        raise exception '% of % has not reached node %', undo, quote_literal(id), array_to_string(stands, ' and node ')
            using errcode = 'MK007', hint = format('Repeat %s. To begin anew, choose a new id.', undo);
    end if;
    perform earmark_routes.raise_if_missed(missed, format('%s of %L may not have reached it', undo, id));
    return next ended[1];
end;
$$;

create function earmark_routes.node_that_lifted(halt_id text, account_id text)
returns setof integer language plpgsql as $$
declare
    earlier earmark.halts;
    ended integer[];
    stands integer[];
    missed integer[];
begin
    -- Checks the id too. An account's halt is on its node alone, so the others cannot know that its id is taken.
    for node in 0..earmark_routes.node_count() - 1 loop
        begin
            select * into earlier from earmark_routes.halt_named(node, halt_id);
            if found and earlier.account_id is distinct from account_id then
                raise exception 'halt_id % was already used with other content', quote_literal(halt_id)
                    using errcode = 'MK003', hint = 'Repeat the first call exactly, or choose a new id.',
                    detail = format('It was first used for a halt of %s.', coalesce(
                        'account ' || earlier.account_id, 'more than one account'
                    ));
            elsif earlier.lifted_at is not null then
                ended := ended || node;
            elsif found then
                stands := stands || node;
            end if;
        exception when connection_failure then
            missed := missed || node;
        end;
    end loop;
    if account_id is null then
        return query select earmark_routes.node_that_ended('lift_halt', halt_id, ended, stands, missed);
    end if;
end;
$$;

create function earmark_routes.node_that_voided(action_id text)
returns setof integer language plpgsql as $$
declare
    earlier earmark.corporate_actions;
    ended integer[];
    stands integer[];
    missed integer[];
begin
    for node in 0..earmark_routes.node_count() - 1 loop
        begin
            select * into earlier from earmark_routes.action_named(node, action_id);
            if earlier.voided_at is not null then
                ended := ended || node;
            elsif found then
                stands := stands || node;
            end if;
        exception when connection_failure then
            missed := missed || node;
        end;
    end loop;
    return query select earmark_routes.node_that_ended('void_action', action_id, ended, stands, missed);
end;
$$;
