"""The driver's methods and rows are those of the catalog."""

import dataclasses
import inspect
import subprocess
import sys
import typing
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import pytest

from earmark import Earmark
from earmark.client.methods import Method

METHODS = dict(inspect.getmembers(Earmark, lambda member: isinstance(member, Method)))

FUNCTIONS = """
select 'earmark.' || proname, coalesce(proargnames[:pronargs], '{}'), pronargs - pronargdefaults
from pg_proc where pronamespace = 'earmark'::regnamespace and prokind = 'f'
"""
COLUMNS = """
select attname, atttypid::regtype::text from pg_attribute
where attnum > 0 and attrelid in (
    to_regclass(%(name)s),
    (select typrelid from pg_proc as p, pg_type as t
        where t.oid = prorettype and p.oid = to_regproc(%(name)s))
)
union
select name, kind::regtype::text
from pg_proc, unnest(proargnames, proallargtypes, proargmodes) as a (name, kind, mode)
where oid = to_regproc(%(name)s) and mode in ('o', 't')
"""
PYTHON_TYPES = {
    "text": str,
    "numeric": Decimal,
    "integer": int,
    "bigint": int,
    "boolean": bool,
    "uuid": UUID,
    "timestamp with time zone": datetime,
}


def test_every_public_function_has_a_method_with_its_arguments(conn):
    declared = {}
    for method in METHODS.values():
        _, *arguments = method.signature.parameters.values()
        required = sum(argument.default is argument.empty for argument in arguments)
        declared[method.target] = ([argument.name for argument in arguments], required)
    catalog = {name: (arguments, required) for name, arguments, required in conn.execute(FUNCTIONS)}
    assert "earmark.place_order" in catalog
    assert {name: declared.get(name) for name in catalog} == catalog


def test_every_method_names_something_that_exists(conn):
    exists = "select coalesce(to_regproc(%(name)s)::oid, to_regclass(%(name)s)::oid)"
    assert [
        m.target for m in METHODS.values() if not conn.execute(exists, {"name": m.target}).fetchone()[0]
    ] == []


def test_every_field_of_a_row_is_a_column_of_its_type(conn):
    wrong = []
    for method in METHODS.values():
        if dataclasses.is_dataclass(method.shape.kind):
            columns = dict(conn.execute(COLUMNS, {"name": method.target}))
            for name, hint in typing.get_type_hints(method.shape.kind).items():
                expected = PYTHON_TYPES.get(columns.get(name))
                if name not in columns or (expected and expected not in (hint, *typing.get_args(hint))):
                    wrong.append(f"{method.target}.{name} is {columns.get(name)}, not {hint}")
    assert wrong == []


USER_CODE = """
from earmark import AsyncEarmark, Earmark

async def use(blocking: Earmark, awaiting: AsyncEarmark) -> None:
    reveal_type(blocking.deposit("a", "t", amount=1))
    reveal_type(await awaiting.orders("a"))
    blocking.deposit("a", "t", 0.1)
"""


@pytest.mark.slow
def test_a_type_checker_sees_arguments_and_results_of_both_clients(tmp_path):
    command = [sys.executable, "-m", "mypy", "--strict", "-c", USER_CODE]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert 'Revealed type is "earmark.client.api.accounts.Account"' in report
    assert "list[earmark.client.api.orders.Order]" in report
    assert 'incompatible type "float"' in report
    assert "Found 1 error" in report
