"""Declare a method once, for both `Earmark` and `AsyncEarmark`.

A declaration is a signature and a docstring. Its decorator says what it reads and what comes back:

    @function(one(Account))
    def deposit(self, account_id: str, transfer_id: str, amount: Number) -> None:
        '''Add cash.'''

Arguments go to the SQL function by name. Those left out are not sent, so SQL's defaults are the only ones.
"""

import dataclasses
import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import cache, lru_cache, update_wrapper
from operator import itemgetter
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, cast, overload

from earmark.client.sessions import AsyncSession, Query, Row, Session, require_transaction
from earmark.client.values import Writer, writer
from earmark.errors import NotFound

P = ParamSpec("P")
R = TypeVar("R")
Arguments = Mapping[str, object]


@dataclasses.dataclass(frozen=True)
class Shape(Generic[R]):
    """How a query's rows become a method's result, and the type that each row becomes."""

    kind: type | None
    read: Callable[[Sequence[Row]], R]


def many(kind: type[R]) -> Shape[list[R]]:
    """Every row, as a dataclass. Columns that a newer schema has added are passed over."""
    names = [field.name for field in dataclasses.fields(cast(Any, kind))]
    columns = itemgetter(*names)
    if len(names) == 1:  # Then itemgetter gives the value, not a tuple.
        return Shape(kind, lambda rows: [cast(Any, kind)(columns(row)) for row in rows])
    return Shape(kind, lambda rows: [kind(*columns(row)) for row in rows])


def optional(kind: type[R]) -> Shape[R | None]:
    """The only row, or None."""
    read = many(kind).read
    return Shape(kind, lambda rows: read(rows)[0] if rows else None)


def one(kind: type[R]) -> Shape[R]:
    """The only row. With none, the method raises `NotFound`."""
    read = many(kind).read
    return Shape(kind, lambda rows: read(rows)[0])


def scalars(kind: type[R]) -> Shape[list[R]]:
    """The only column of every row."""
    return Shape(kind, lambda rows: [value for row in rows for value in row.values()])


def scalar(kind: type[R]) -> Shape[R]:
    """The only value."""
    read = scalars(kind).read
    return Shape(kind, lambda rows: read(rows)[0])


def optional_scalar(kind: type[R]) -> Shape[R | None]:
    """The only value, which may be null."""
    return Shape(kind, scalar(kind).read)


nothing: Shape[None] = Shape(None, lambda rows: None)


class Method(Generic[P, R]):
    """A declared method: it returns its result on a `Session`, and a coroutine on an `AsyncSession`."""

    def __init__(
        self,
        declaration: Callable[Concatenate[Any, P], None],
        target: str,
        write_query: Callable[[Arguments], Query],
        shape: Shape[R],
        in_transaction: bool = False,
    ) -> None:
        self.target = target
        self.signature = inspect.signature(declaration, eval_str=True)
        self._write_query = write_query
        self._layout = lru_cache(maxsize=64)(self._lay_out)
        self.shape = shape
        self.__doc__ = declaration.__doc__

        def blocking(session: Session, /, *args: Any, **kwargs: Any) -> R:
            if in_transaction:
                require_transaction(session.connection, target)
            query = self._query(args, kwargs)
            return self._result(query, session.fetch(query))

        async def awaiting(session: AsyncSession, /, *args: Any, **kwargs: Any) -> R:
            if in_transaction:
                require_transaction(session.connection, target)
            query = self._query(args, kwargs)
            return self._result(query, await session.fetch(query))

        self._blocking = update_wrapper(blocking, declaration)
        self._awaiting = update_wrapper(awaiting, declaration)

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: Session, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, instance: AsyncSession, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    def __get__(self, instance: Session | AsyncSession | None, owner: type) -> Any:
        if instance is None:
            return self
        return MethodType(self._blocking if isinstance(instance, Session) else self._awaiting, instance)

    def _lay_out(self, positional: int, *keywords: str) -> list[tuple[str, int, Writer]]:
        """For every call of this form: each argument's name, its place among those given, and its writer."""
        places = {name: place for place, name in enumerate(keywords, positional)}
        _, *given = self.signature.bind(None, *range(positional), **places).arguments.items()
        return [(name, place, writer(self.signature.parameters[name].annotation)) for name, place in given]

    def _query(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Query:
        values = (*args, *kwargs.values())
        arguments = {
            name: None if values[place] is None else write(name, values[place])
            for name, place, write in self._layout(len(args), *kwargs)
        }
        return self._write_query(arguments)

    def _result(self, query: Query, rows: Sequence[Row]) -> R:
        try:
            return self.shape.read(rows)
        except IndexError:
            wanted = ", ".join(f"{name} {value!r}" for name, value in query.parameters.items())
            raise NotFound(f"{self.target} has no row with {wanted}") from None


class FunctionCall(Query):
    """A query that is one call of a declared function, with its arguments by name."""

    __slots__ = ()

    @property
    def function(self) -> str:
        """The function's name, with its schema unless that is `earmark`."""
        return self.sql.partition("(")[0].removeprefix("select * from ").removeprefix("earmark.")


class function(Generic[R]):
    """Declare a method that calls the SQL function of the same name, or the one called `name`."""

    def __init__(self, shape: Shape[R], *, name: str | None = None, in_transaction: bool = False) -> None:
        self.shape = shape
        self.in_transaction = in_transaction
        self.name = name

    def __call__(self, declaration: Callable[Concatenate[Any, P], None]) -> Method[P, R]:
        target = self.name or f"earmark.{declaration.__name__}"
        columns = "*"
        if dataclasses.is_dataclass(self.shape.kind):
            columns = ", ".join(f'"{field.name}"' for field in dataclasses.fields(self.shape.kind))

        @cache
        def sql(*names: str) -> tuple[str, str]:
            named = ", ".join(f'"{name}" => %({name})s' for name in names)
            return f"select * from {target}({named})", f"select {columns} from {target}({named})"

        def write_query(arguments: Arguments) -> Query:
            plain, lasting = sql(*arguments)
            return FunctionCall(plain, arguments, lasting)

        return Method(declaration, target, write_query, self.shape, self.in_transaction)


class view(Generic[R]):
    """Declare a method that reads a view.

    Each argument must equal the column of its name; an optional one left at None does not filter.
    An argument called `limit` bounds the rows instead.
    """

    def __init__(self, name: str, shape: Shape[R], *, order_by: str = "", where: str = "true") -> None:
        self.shape = shape
        self.target = name if "." in name else f"earmark.{name}"
        self.ordering = f" order by {order_by}" if order_by else ""
        self.where = where

    def __call__(self, declaration: Callable[Concatenate[Any, P], None]) -> Method[P, R]:
        declared = inspect.signature(declaration).parameters
        defaults = {name: p.default for name, p in declared.items() if p.default not in (p.empty, None)}

        @cache
        def sql(*names: str) -> str:
            filters = "".join(f' and "{name}" = %({name})s' for name in names if name != "limit")
            limit = " limit %(limit)s" if "limit" in names else ""
            return f"select * from {self.target} where ({self.where}){filters}{self.ordering}{limit}"

        def write_query(given: Arguments) -> Query:
            arguments = {
                name: value
                for name, value in {**defaults, **given}.items()
                if value is not None or declared[name].default is inspect.Parameter.empty
            }
            return Query(sql(*arguments), arguments)

        return Method(declaration, self.target, write_query, self.shape)
