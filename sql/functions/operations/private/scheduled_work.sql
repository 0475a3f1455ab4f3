-- The due items that need no more than a time. For each kind its subject has a view due_<kind> of all the pending
-- work, which an index serves in order of due_at, and a function do_<kind>. A new kind gets three lines here.

create or replace view earmark_private.scheduled_work as
select 'searches' as stage, 'halt_search' as kind, * from earmark_private.due_halt_search  -- noqa: AM04, LT09
union all
select 'facts' as stage, 'halt_cancel' as kind, * from earmark_private.due_halt_cancel;  -- noqa: AM04, LT09

create or replace function earmark_private.do_scheduled_item(
    context earmark_private.config, item earmark_private.due_item
)
returns boolean language plpgsql as $$
begin
    case item.kind
    when 'halt_search' then return earmark_private.do_halt_search(context, item.owner_id);
    when 'halt_cancel' then return earmark_private.do_halt_cancel(context, item.owner_id, item.subject);
    end case;
end;
$$;

create or replace function earmark_private.item_in_words(kind text, owner_kind text, owner_id text, subject text)
returns text language sql immutable as $$
    select case kind
        when 'window' then 'Releasing order '
        when 'cancel' then 'Asking for the cancel of order '
        when 'paper' then 'The turn of paper order '
        when 'unanswered' then 'Opening an incident for unanswered message '
        when 'cost' then 'Storing the cost of position '
        when 'halt_search' then 'Finding the orders under halt '
        when 'halt_cancel' then 'Asking for the cancel of halted order '
    end || case
        when owner_kind = 'shared' or subject = '' then earmark_private.quoted(owner_id)
        else earmark_private.quoted(subject) || ' of ' || owner_kind || ' ' || earmark_private.quoted(owner_id)
    end;
$$;

grant execute on function earmark_private.item_in_words to earmark_reader;
