create or replace view earmark.settings as
select
    s.name,
    coalesce(s.value, s.default_value) as value,
    s.default_value,
    s.description
from earmark_private.settings as s;

comment on view earmark.settings is 'Each setting, its value and its default. configure changes one.';
grant select on earmark.settings to earmark_reader;
