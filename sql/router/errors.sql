create function earmark_routes.pass_on(node integer, code text, message text, detail text, hint text)
returns void language plpgsql stable as $$
declare
    is_lost constant boolean := code in ('57P01', '57P02', '57P03')
        or code = 'XX000' and (message ^@ 'PL/Proxy function ' or message like '%] REMOTE (null): %');
    refused_login constant text := 'no password supplied|authentication failed|pg_hba\.conf|denied for database'
        '|role ".*" (does not exist|is not permitted)';
    who constant text := coalesce('node ' || node, 'a node');
begin
    -- Raises what PL/Proxy caught as the node itself would have. Callers retry 08006, so a refused login is not that.
    if is_lost then
        detail := btrim(regexp_replace(message, '^(PL/Proxy function )?\S+\(\d+\): ', ''), E' \n');
        if detail ~ refused_login then
            raise exception '% refuses the login of %', who, current_user using errcode = '28000', detail = detail,
                hint = 'The role must exist on every node. earmark cluster login gives the router its password.';
        end if;
        raise exception '% cannot be reached', who using errcode = '08006', detail = detail,
            hint = 'The call may have taken effect. Repeat it with the same ids.';
    elsif code = 'MK002' and node is not null then
        -- What was not found may have moved in a split that this router has missed. Then this raises.
        perform earmark_routes.version(node);
    end if;

    message := substr(message, coalesce(length(substring(message from '^.*?: \[.*?\] REMOTE .+?: ')), 0) + 1);
    detail := regexp_replace(detail, '^Remote detail: ', '');
    hint := regexp_replace(hint, '^Remote hint: ', '');
    if detail <> '' and hint <> '' then
        raise using errcode = code, message = message, detail = detail, hint = hint;
    elsif detail <> '' then
        raise using errcode = code, message = message, detail = detail;
    elsif hint <> '' then
        raise using errcode = code, message = message, hint = hint;
    end if;
    raise using errcode = code, message = message;
end;
$$;

create function earmark_routes.raise_if_missed(missed integer[], consequence text)
returns void language plpgsql stable as $$
begin
    if cardinality(missed) > 0 then
        raise exception 'node % cannot be reached, so %', array_to_string(missed, ' and node '), consequence
            using errcode = '08006', hint = 'Repeat the call with the same ids when it is back.';
    end if;
end;
$$;

create function earmark_routes.raise_if_partial(reached integer[], code text, message text)
returns void language plpgsql stable as $$
begin
    -- code and message are those of a node on which a broadcast failed, or null.
    if code is not null then
        raise using errcode = code, hint = 'Repeat the call until it succeeds: the nodes then agree.', message = format(
            '%s. The call took effect on %s', message,
            coalesce('node ' || nullif(array_to_string(reached, ' and node '), ''), 'no node that answered')
        );
    end if;
end;
$$;
