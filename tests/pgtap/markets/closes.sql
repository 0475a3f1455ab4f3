begin;
select plan(16);

create function market.load(variadic closes text[]) returns text language sql as $$
    select format('earmark.set_closes(%L)', jsonb_agg(jsonb_build_object(
        'symbol', split_part(c, '|', 1), 'as_of', split_part(c, '|', 2), 'price', split_part(c, '|', 3)
    )))
    from unnest(closes) as c;
$$;

create function market.history() returns text language sql as $$
    select string_agg(c.price::text, ' ' order by c.as_of) from earmark.closes as c where c.symbol = 'X';
$$;

select market.start();
select is(earmark.set_closes('[
    {"symbol": "x", "as_of": "2025-03-03T16:00:00-05:00", "price": 11},
    {"symbol": "X", "as_of": "2025-02-28 21:00Z", "price": "10.5"},
    {"symbol": "X", "as_of": "2025-03-03T21:00:00Z", "price": 11.0},
    {"symbol": "X", "as_of": "2035-03-05T21:00:00Z", "price": 99}
]'), 3, 'closes are loaded in any order, each once');
select is(market.history(), '10.50 11.00 99.00', 'all are kept, even years ahead of a frozen clock');
select is(price, 11::numeric, 'the last before the clock is the price') from earmark.prices
where symbol = 'X';
select test.writes_nothing(market.load('X|2025-03-03T21:00Z|11'), 'a repeat writes nothing');
select lives_ok('select ' || market.load('X|2025-03-03T21:00Z|12'), 'a close is restated');
select is(market.history(), '10.50 12.00 99.00', 'in its place');

select test.refuses(market.load('X|2025-02-27T21:00Z|9', closes), 'MK001', what)
from (
    values
    ('X|2025-02-26T21:00Z|0', 'a price of 0'),
    ('X|2025-02-26T21:00Z|NaN', 'NaN'),
    ('X|2025-02-26T21:00Z|1,5', 'a price that is no number'),
    ('X|2025-02-26|9', 'a day without a time'),
    ('|2025-02-26T21:00Z|9', 'no symbol'),
    ('X|2025-02-27T21:00Z|8', 'two prices for one close')
) as refused (closes, what);
select test.refuses(
    $$earmark.set_closes((select jsonb_agg(n) from generate_series(0, 10000) as n))$$, 'MK006', 'too many'
);
select earmark.set_clock(null);
select test.refuses(market.load('X|9000-01-01T21:00Z|9'), 'MK001', 'a close far ahead of a free clock');

select market.finish();
rollback;
