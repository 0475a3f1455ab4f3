-- Settings have the documented defaults, and are checked when they are changed.
begin;
select no_plan();

select set_has(
    'select name collate "default", value, default_value from earmark.settings',
    $$
        select name, value, value as default_value from (values
            ('late_fill_window', '30 seconds'), ('live_price_max_age', '5 minutes'),
            ('end_of_day_price_max_age', '5 days'), ('market_order_deadline', '15 minutes'),
            ('allow_set_clock', 'off'), ('market_buy_margin', '0.05'), ('fee_reserve_rate', '0'),
            ('failures_before_incident', '3'), ('unanswered_incident_after', '5 minutes')
        ) as defaults (name, value)
    $$,
    'the defaults'
);
select is_empty(
    $$select name from earmark.settings where coalesce(description, '') = ''$$, 'each is described'
);
select test.row_is(
    to_jsonb(earmark.configure('market_buy_margin', '0.1')), 'value=0.1 default_value=0.05', 'one is changed'
);
select test.refuses(format('earmark.configure(%L, %L)', name, value), 'MK001', format('%s cannot be %L', name, value))
from (
    values
    ('late_fill_window', 'soon'), ('late_fill_window', '-1 second'), ('late_fill_window', ''),
    ('late_fill_window', '100000 years'), ('market_buy_margin', '5%'), ('market_buy_margin', '-0.01'),
    ('market_buy_margin', 'NaN'), ('fee_reserve_rate', 'Infinity'), ('failures_before_incident', '0'),
    ('failures_before_incident', '1.5'), ('allow_set_clock', 'maybe'), ('allow_set_clock', null)
) as bad (name, value);
select is(value, '0.1', 'a refusal changes nothing') from earmark.settings
where name = 'market_buy_margin';

select test.finish();
rollback;
