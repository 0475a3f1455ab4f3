-- Loads a CSV of closing prices, all of it or none, as a role that has earmark_feed:
--
--     psql -f load_closes.sql < closes.csv
--
-- The file is UTF-8, with one kind of line end. Its first line names the columns: symbol, date and close, in any
-- order, and any others.
\set ON_ERROR_STOP on
begin;

-- Whole lines, as text. Split by COPY, a blank line or one more column would stop the load, and 03/04/2025
-- would be March or April by the session's DateStyle.
create temporary table csv (line integer generated always as identity, content text) on commit drop;
\copy csv (content) from pstdin with (format csv, delimiter e'\x01', quote e'\x02', encoding 'UTF8')
-- Only now, because an error of COPY's own gives its line in the context.
\set VERBOSITY terse

-- The separator is the header's: a comma, a semicolon or a tab. It counts only outside quotes. Spreadsheets put
-- a byte order mark before the header, and spaces around values.
create temporary table cells on commit drop as
select
    c.line,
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
    if (header @> '{symbol,date,close}') is not true then
        raise exception 'line 1 must be a header with symbol, date and close, got %',
            coalesce((select to_json(left(c.content, 100))::text from csv as c where c.line = 1), 'nothing');
    end if;

    for r in
        select
            c.line, cardinality(c.cells) as width, c.cells[array_position(header, 'symbol')] as symbol,
            c.cells[array_position(header, 'date')] as day, c.cells[array_position(header, 'close')] as close
        from cells as c
        where c.line > 1 and array_to_string(c.cells, '') <> ''
        order by c.line
    loop
        begin
            if r.width <> cardinality(header) then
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

-- Each symbol's last close, with the one before it if the file has that. Change the time for another market.
select p.symbol, p.price, p.previous_close, p.fresh
from (
    select distinct on (d.symbol)
        d.symbol, d.day, d.close, lag(d.close) over (partition by d.symbol order by d.day) as previous
    from (select distinct c.symbol, c.day, c.close from closes as c) as d
    order by d.symbol asc, d.day desc
) as latest
cross join lateral earmark.set_price(
    latest.symbol, latest.close, (latest.day + time '16:00') at time zone 'America/New_York', 'end_of_day',
    latest.previous
) as p
order by p.symbol;

commit;
