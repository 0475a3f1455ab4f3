"""Run many seeds, and add up what happened."""

from collections import Counter

from earmark.tools.simulator.plan import draw_plan
from earmark.tools.simulator.restrictions import add_restrictions


def planned(seed, options):
    """What a seed will call. To draw it costs far less than to run it."""
    plan = draw_plan(seed, options)
    add_restrictions(plan, seed, options)
    return [*plan.actions, *plan.restrictions]


def run_seeds(simulator, seeds, options, tmp_path):
    counts = Counter()
    for seed in seeds:
        result = simulator.run(seed, options)
        if result.findings:
            tape = tmp_path / f"earmark-seed-{seed}.jsonl"
            tape.write_text(result.tape)
            raise AssertionError(f"seed {seed} failed: {result.findings}; earmark replay --scratch {tape}")
        counts += result.counts
        counts["seeds"] += 1
    return counts


def total(counts, prefix):
    return sum(count for name, count in counts.items() if name.startswith(prefix))


def summary(counts):
    totals = {name: total(counts, name) for name in ("seeds", "venue orders", "crash", "delay", "delivery")}
    totals["of them duplicate"] = counts["delivery duplicate"]
    return ", ".join(f"{name}: {count:,}" for name, count in totals.items())
