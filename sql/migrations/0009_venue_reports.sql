-- Reports that a venue's worker could not hand to an order.

create table earmark_private.unreadable_reports (
    received_at timestamptz not null,
    incident_id bigint,
    venue text collate "C" not null,
    report_id text collate "C" not null,
    digest bytea not null,
    payload jsonb not null,
    error text not null,
    primary key (venue, report_id, digest)
);

comment on table earmark_private.unreadable_reports is
'Reports that could not be read, placed or stored because of their content. Rows are never removed.';
comment on column earmark_private.unreadable_reports.digest is
'The SHA-256 of the payload. An id that comes again with other content gets a row of its own.';

create type earmark.try_batch_result as (ordinal integer, outcome text, detail text, result jsonb);

create table earmark_private.deferred_reports (
    ordinal bigint generated always as identity,
    deferred_at timestamptz not null,
    venue text collate "C" not null,
    report_id text collate "C" not null,
    payload jsonb not null,
    error text,  -- null while the wait is too short to need an incident
    primary key (venue, report_id)
);

comment on table earmark_private.deferred_reports is
'Reports that a worker could not store yet, through no fault of theirs. The venue''s workers keep trying, and '
'remove a row once its report is stored.';
