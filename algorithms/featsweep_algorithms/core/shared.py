"""What the items of a `map` have in common, in a form that travels cheaply."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from threading import RLock
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
class Shared:
    """A recipe: frozen fields that say what it is, and `lazy` attributes built from them.

    Only the fields are sent to workers and hashed into journal keys, so they must hold all that a
    result depends on and nothing else (no `n_jobs`). A field that is itself a `Shared` is sent and
    cached on its own: a data set reaches a worker once, however many recipes refer to it.
    """

    #: Whether threads can work on this side by side. Otherwise a local pool needs processes.
    releases_gil: ClassVar[bool] = True
    #: Whether its items share so much that they are best run as threads of one process.
    gathers: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def remember(self, name: str, build: Callable[[], T]) -> T:
        """`build()`, called once for this object in this process, whichever thread asks first."""
        memory = self.__dict__
        if name not in memory:
            with memory.setdefault(f"lock of {name}", RLock()):
                if name not in memory:
                    memory[name] = build()
        return memory[name]


class lazy(Generic[T]):
    """An attribute of a `Shared` that each process builds for itself, on first use."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self.build = build
        self.__doc__ = build.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, shared: None, owner: type) -> "lazy[T]": ...
    @overload
    def __get__(self, shared: Shared, owner: type) -> T: ...
    def __get__(self, shared: Shared | None, owner: type) -> "T | lazy[T]":
        return self if shared is None else shared.remember(self.name, lambda: self.build(shared))
