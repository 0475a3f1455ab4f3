-- Loads a CSV of closing prices, all of it or none, as a role that has earmark_feed:
--
--     psql -f load_closes.sql < closes.csv
--
-- Where there is no /dev/stdin, as on Windows, name it: -v file=closes.csv. The file is UTF-8. Its first line names
-- the columns: symbol, date and close, in any order, and any others.
\set ON_ERROR_STOP on
\set VERBOSITY terse
\if :{?file}
\else
\set file /dev/stdin
\endif
begin;

-- As bytes, because \copy silently drops the rest of a line after a NUL, and the rest of the file after "\.". It
-- would also stop at a blank line or one more column, and read 03/04/2025 by the session's DateStyle.
\lo_import :file
\set imported :LASTOID
create temporary table csv on commit drop as
select l.line::integer, l.content
from regexp_split_to_table(encode(lo_get(:imported), 'escape'), '\r\n?|\n') with ordinality as l (content, line);
\lo_unlink :imported

-- Line by line first, so that the error can say where.
do $$
declare
    r record;
begin
    for r in select * from csv order by line loop
        perform convert_from(decode(r.content, 'escape'), 'UTF8');
    end loop;
    update csv set content = convert_from(decode(content, 'escape'), 'UTF8');
exception when character_not_in_repertoire then
    raise exception 'line %: %. Save the file as UTF-8 text.', r.line, sqlerrm;
end;
$$;

-- The separator is the header's: a comma, a semicolon or a tab. It counts only outside quotes. Spreadsheets put
-- a byte order mark before the header, and spaces around values.
create temporary table cells on commit drop as
select
    c.line,
    regexp_count(c.content, '"') % 2 = 1 as unclosed,
    array(
        select btrim(v.value, e' \t\u00a0\ufeff"')
        from regexp_split_to_table(c.content, h.separator || '(?=(?:[^"]*"[^"]*")*[^"]*$)') as v (value)
    ) as cells
from csv as c
cross join (select substring(content from '[,;\t]') from csv where line = 1) as h (separator);

create temporary table closes (line integer, symbol text, day date, close numeric) on commit drop;

do $$
declare
    header text[] := (select lower(c.cells::text)::text[] from cells as c where c.line = 1);
    r record;
begin
    if array(select h from unnest(header) as h where h in ('symbol', 'date', 'close') order by h)
        <> '{close,date,symbol}' then
        raise exception 'line 1 must be a header with symbol, date and close, once each, got %',
            (select coalesce(nullif(to_json(left(content, 100))::text, '""'), 'nothing') from csv where line = 1);
    end if;

    for r in
        select
            c.line, c.unclosed, cardinality(c.cells) as width, c.cells[array_position(header, 'symbol')] as symbol,
            c.cells[array_position(header, 'date')] as day, c.cells[array_position(header, 'close')] as close
        from cells as c
        where c.line > 1 and array_to_string(c.cells, '') <> ''
        order by c.line
    loop
        begin
            if r.unclosed then
                raise data_exception using message = 'a quote is not closed on its line';
            elsif r.width <> cardinality(header) then
                raise data_exception using message = format('%s values, for %s columns', r.width, cardinality(header));
            elsif r.symbol !~ '^[!-~]+( [!-~]+)*$' then
                raise data_exception using message = format('write the symbol in ASCII, got %s', to_json(r.symbol));
            elsif r.day !~ '^\d{4}-\d\d-\d\d$' then
                raise data_exception using message = format('write the date as YYYY-MM-DD, got %s', to_json(r.day));
            elsif r.close !~* '^[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?$' then
                raise data_exception using message = format('write the close as 1234.50, got %s', to_json(r.close));
            elsif r.close::numeric = 0 then
                raise data_exception using message = 'the close must be above 0';
            end if;
            perform r.day::date;
        exception when data_exception then
            raise exception 'line %: %', r.line, sqlerrm;
        end;
        insert into closes values (r.line, upper(r.symbol), r.day::date, r.close::numeric);
    end loop;
    if not found then
        raise exception 'the file has a header and no closes';
    end if;

    for r in
        select c.symbol, c.day, array_agg(c.line order by c.line) as lines
        from closes as c
        group by c.symbol, c.day
        having count(distinct c.close) > 1
    loop
        raise exception 'lines % give different closes for % on %', r.lines, r.symbol, r.day;
    end loop;
end;
$$;

-- Change the time for another market.
create temporary table timed on commit drop as
select c.line, c.symbol, c.close, (c.day + time '16:00') at time zone 'America/New_York' as as_of
from closes as c;

-- A file that was fetched during the day ends with that day's last trade, which would count as its close.
do $$
declare
    r record;
begin
    for r in delete from timed as t where t.as_of > earmark.clock() returning t.* loop
        if r.as_of > earmark.clock() + interval '24 hours' then
            raise exception 'line %: the date is more than a day ahead', r.line;
        end if;
        raise warning 'line % is passed over: its day has not closed yet', r.line;
    end loop;
end;
$$;

-- Each symbol's last close, with the one before it if the file has that.
select p.symbol, p.price, p.previous_close, p.fresh
from (
    select distinct on (d.symbol)
        d.symbol, d.as_of, d.close, lag(d.close) over (partition by d.symbol order by d.as_of) as previous
    from (select distinct t.symbol, t.as_of, t.close from timed as t) as d
    order by d.symbol asc, d.as_of desc
) as latest
cross join lateral earmark.set_price(latest.symbol, latest.close, latest.as_of, 'end_of_day', latest.previous) as p
order by p.symbol;

commit;
