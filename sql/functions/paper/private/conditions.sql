-- The time, the settings, and the chance that follows from the seed.

create or replace function earmark_paper.current_conditions()
returns earmark_paper.conditions language plpgsql stable as $$
declare
    setting jsonb := (
        select jsonb_object_agg(s.name, s.value)
        from earmark.settings as s
        where s.name >= 'paper_' and s.name < 'paperz'
    );
    context earmark_private.config := earmark_private.context();
    c earmark_paper.conditions;
begin
    c.clock := context.clock;
    c.has_instruments := context.has_instruments;
    c.has_actions := context.actions_version > 0;
    c.seed := (setting ->> 'paper_seed')::bigint;
    c.partial_rate := (setting ->> 'paper_partial_rate')::numeric;
    c.duplicate_rate := (setting ->> 'paper_duplicate_rate')::numeric;
    c.reorder_rate := (setting ->> 'paper_reorder_rate')::numeric;
    c.fee_rate := (setting ->> 'paper_fee_rate')::numeric;
    -- Intervals in seconds, because the length of a day depends on the session's time zone.
    c.delay := make_interval(secs => extract(epoch from (setting ->> 'paper_delay')::interval));
    c.day_ends_at := make_interval(secs => extract(epoch from (setting ->> 'paper_day_ends_at')::interval));
    return c;
end;
$$;

create or replace function earmark_paper.paused_venues()
returns text[] language plpgsql stable as $$
begin
    return array(select v.channel from earmark.paper_venues as v where v.paused);
end;
$$;

create or replace function earmark_paper.chance(seed bigint, o earmark_paper.book, question text, nth integer)
returns numeric language sql stable as $$
    -- From 0 up to 1, and always the same answer to the same question about an order's nth fill or report.
    -- Ids hold no control character, so the line ends keep the parts apart.
    select ('x' || left(encode(sha256(convert_to(
        concat_ws(e'\n', seed, o.account_id, o.order_id, question, nth), 'UTF8'
    )), 'hex'), 12))::bit(48)::bigint / 281474976710656.0;
$$;
