create or replace function earmark.close_order(account_id text, order_id text, note text)
returns setof earmark.orders rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    context earmark_private.config := earmark_private.context();
    words text := earmark_private.checked_note(note);
    account earmark_private.accounts := earmark_private.lock_current_account(context, account_id);
    before earmark_private.orders := earmark_private.load_order(account_id, order_id);
    after earmark_private.orders := before;
begin
    perform earmark_private.check_order(before, order_id);
    if before.live then
        -- No total: the operator cannot know one. A fill that turns up is booked if it was executed by the close,
        -- and else held. The close follows every booked fill, even where the venue's clock is ahead of ours.
        select greatest(context.clock, max(f.venue_time)) into after.cancelled_at
        from earmark_private.reports as f
        where f.account_id = before.account_id and f.order_id = before.order_id and f.kind = 'fill'
            and f.status = 'applied';
        after.window_passed := true;
        after.end_reason := 'closed';
        after.cancel_reason := null;
        after := earmark_private.save(
            context, earmark_private.new_decision(after, earmark_private.new_cause('closed')), before, account
        );
        perform earmark_private.review_order(context, before, after);
        perform earmark_private.record_action('close_order', after.account_id || ' ' || after.order_id, words);
    elsif not exists (
        select from earmark_private.steps as s
        where s.account_id = before.account_id and s.order_id = before.order_id and s.event = 'closed'
    ) then
        raise exception 'order % cannot be closed: it is already %', earmark_private.quoted(order_id), before.state
            using errcode = 'MK007', hint = 'If it still holds something, waiting_for in earmark.orders says why.';
    end if;
    return query
    select * from earmark.orders as o where o.account_id = after.account_id and o.order_id = after.order_id;
end;
$$;

comment on function earmark.close_order is
'Ends a live order that the venue has lost, withdraws its messages, and releases what it holds at once. '
'Make sure first that the venue does not have it: nothing is sent.';
grant execute on function earmark.close_order to earmark_operator;
