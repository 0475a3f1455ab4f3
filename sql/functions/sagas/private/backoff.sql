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
