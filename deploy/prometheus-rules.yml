# Alert rules over `earmark status --prometheus`. docs/monitoring.md explains the checks.
groups:
  - name: earmark
    rules:
      - alert: EarmarkSweepStopped
        expr: earmark_health_verdict{check="overdue_deadlines"} == 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Deadlines are overdue, so reservations are not being released.
          description: '"earmark status" names the cause: a lock, a failing job, or no sweep at all.'

      - alert: EarmarkSweepJobFaulty
        expr: earmark_health_verdict{check="sweep_job"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The sweep's pg_cron job fails, is switched off, or must be scheduled anew.
          description: '"earmark status" says which.'

      - alert: EarmarkDueItemsFailing
        expr: earmark_health_verdict{check="failing_due_items"} == 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The sweep keeps failing on an item, or the item outlasts statement_timeout.
          description: '"earmark status" names the item and its error.'

      - alert: EarmarkWorkerStopped
        expr: earmark_health_verdict{check="unclaimed_messages"} == 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Nobody is claiming the messages of channel {{ $labels.subject }}.
          description: Start the channel's worker. The sweep is the worker of paper venues.

      # The webhook pages for incidents. This is for when there is none, or when it is what failed.
      - alert: EarmarkIncidentOpen
        expr: earmark_health_verdict{check="open_incidents"} == 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An incident needs a person.
          description: '"earmark status" lists the open incidents.'

      - alert: EarmarkMessagesFailing
        expr: earmark_health_verdict{check="failing_messages"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The worker of channel {{ $labels.subject }} keeps failing.
          description: last_error in earmark.messages says why.

      - alert: EarmarkPaperOrdersFailing
        expr: earmark_health_verdict{check="failing_paper_orders"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The sweep keeps failing on paper orders.
          description: earmark_paper.failing_orders says why.

      - alert: EarmarkChannelPaused
        expr: earmark_health_verdict{check="paused_channels"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A channel has been paused for 15 minutes.
          description: earmark.operator_actions says who paused it.

      - alert: EarmarkHalted
        expr: earmark_health_verdict{check="halts"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A halt of a venue, a symbol or everything has stood for 15 minutes.
          description: earmark.halts says who made it, and why.

      - alert: EarmarkCalendarEnding
        expr: earmark_health_verdict{check="calendar_ends"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calendar {{ $labels.subject }} runs out within a month, and orders will then be rejected.
          description: Load more sessions with "earmark calendar".

      - alert: EarmarkClockFrozen
        expr: earmark_health_verdict{check="frozen_clock"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The clock is frozen, so nothing comes due and the other checks are blind.
          description: Free it with "select earmark.set_clock(null)".

      - alert: EarmarkOldSnapshot
        expr: earmark_health_verdict{check="old_snapshot"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An old transaction keeps vacuum from cleaning the outbox.
          description: '"earmark status" names its process.'

      # These three checks are a router's.
      - alert: EarmarkNodeUnreachable
        expr: earmark_health_verdict{check="node_unreachable"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A node cannot be reached, so calls on its accounts and sagas fail.
          description: '"earmark status" names it.'

      - alert: EarmarkNodesDiffer
        expr: earmark_health_verdict{check="nodes_differ"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A call that was meant for every node reached only some.
          description: '"earmark status" says what differs. Repeat that call through the router.'

      - alert: EarmarkSplitUnfinished
        expr: earmark_health_verdict{check="split_unfinished"} > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A split of the cluster has paused all writes for 15 minutes.
          description: If "earmark cluster split" is not running, run it again.

      - alert: EarmarkStatusMissing
        expr: absent(earmark_status_timestamp_seconds) or time() - earmark_status_timestamp_seconds > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: There are no fresh figures from Earmark, so no other rule can fire.
          description: Check the job that runs "earmark status --prometheus", and that it reaches the database.
