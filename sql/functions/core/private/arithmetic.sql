-- Products and quotients are cut to 18 decimals, never rounded up, so parts never exceed the whole.

create or replace function earmark_private.cut(value numeric)
returns numeric language sql immutable as $$
    select trim_scale(trunc(value, 18));
$$;

-- The server's own division rounds, and to as few as 16 digits.
create or replace function earmark_private.quotient(dividend numeric, divisor numeric)
returns numeric language sql immutable
return trim_scale(div(dividend * 1e18, nullif(divisor, 0)) * 1e-18);

-- Cash and prices as the views show them: cents, and more only where there is more.
create or replace function earmark_private.as_money(value numeric)
returns numeric language sql immutable
return trim_scale(value) + 0.00;

create or replace function earmark_private.iso(value timestamptz)
returns text language sql stable
return to_char(value at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');

create or replace function earmark_private.backoff(attempt integer, salt text)
returns interval language sql immutable as $$
    -- Doubles from 1 second to 5 minutes. The jitter, up to a fifth, is a hash, so that runs can be repeated.
    select make_interval(
        secs => least(2 ^ least(attempt - 1, 8), 250) * (1 + (hashtext(salt || attempt::text) & 1023) / 5120::float8)
    );
$$;

create or replace function earmark_private.backoff_by(policy earmark_private.retry_policy, attempt integer, salt text)
returns interval language sql immutable as $$
    -- The pause after this delivery: by a step's own policy, or else the usual one. In logarithms, so that no power
    -- overflows.
    select case
        when (policy).first is null then earmark_private.backoff(attempt, salt)
        else (policy).first * exp(least(
            (attempt - 1) * ln((policy).factor),
            ln(date_part('epoch', (policy).longest) / date_part('epoch', (policy).first))
        ))
    end;
$$;

grant execute on function
earmark_private.quotient, earmark_private.as_money, earmark_private.iso
to earmark_reader;
