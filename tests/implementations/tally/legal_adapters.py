"""Tallies that are right, behind each shape of adapter that is allowed."""

from .budget import Budget, TallyAdapter


class AsyncTally(TallyAdapter):
    """The factories and the tally's three methods are coroutine functions."""

    legal = True

    class Subject(Budget):
        async def start(self):
            super().start()

        async def consume(self, value):
            super().consume(value)

        async def clear(self):
            super().clear()

    async def create_budget(self, **options):
        return super().create_budget(**options)

    async def create_token_budget(self, **options):
        return super().create_token_budget(**options)


class ContextManagerTally(TallyAdapter):
    """Takes charges only once it has been entered."""

    legal = True

    class Subject(Budget):
        _entered = False

        def __enter__(self):
            self._entered = True
            return self

        def __exit__(self, *exception):
            pass

        def consume(self, value):
            if not self._entered:
                raise RuntimeError("the tally is not entered")
            super().consume(value)


class OnlyCreateBudget:
    """Has `create_budget`, which is the class itself, and no other member."""

    legal = True
    create_budget = Budget


class SlottedTally(TallyAdapter):
    """Has `__slots__`, so no `__dict__` and no weak references, and is falsy and unhashable."""

    legal = True
    Subject = type(
        "Budget",
        (),
        {name: member for name, member in vars(Budget).items() if not name.startswith("__")}
        | {
            "__init__": Budget.__init__,
            "__slots__": ("_max", "_extract", "_id", "_parent", "_consumed", "_signal"),
            "__bool__": lambda self: False,
            "__hash__": None,
        },
    )


class ClosureTally(TallyAdapter):
    """Each budget is the one instance of its own class, whose members are closures."""

    legal = True

    @staticmethod
    def Subject(**options):
        inner = Budget(**options)

        def reader(name):
            return property(lambda _: getattr(inner, name))

        readers = ("max", "consumed", "remaining", "exhausted", "signal", "id")
        members = {name: reader(name) for name in readers} | {
            "start": staticmethod(lambda: inner.start()),
            "consume": staticmethod(lambda value: inner.consume(value)),
            "clear": staticmethod(lambda: inner.clear()),
        }
        return type("Budget", (), members | {"__slots__": ()})()
