// The kinds of value that scripts make. In `code`, NAME is the variable and DATA another that holds a text.
// In `probe`, IT is the value. A probe shows how the value behaves, and may change it.

export interface Kind {
  code: string;
  probe: string;
  isLost?: true;
}

export const IMPORTS = `import abc, asyncio, collections, contextlib, dataclasses, enum, functools, inspect
import itertools, threading, typing, uuid
from dataclasses import dataclass, field
EFFECTS = []
def noted(function):
    EFFECTS.append(function.__name__)
    calls = 0
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        nonlocal calls
        calls += 1
        return calls, function(*args, **kwargs)
    return wrapper
def raised(function):
    try: function()
    except Exception as error: return type(error).__name__
def entered(manager):
    with manager as value: return value`;

export const KINDS: Record<string, Kind> = {
  "plain data": { code: "NAME = {DATA: [1.0, (DATA, None), b'x', 2**70]}", probe: "IT" },
  "a list that holds itself": { code: "NAME = [DATA]\nNAME.append(NAME)", probe: "IT[0], IT[1] is IT" },
  "a function's defaults": {
    code: "def NAME(a=DATA, seen=[], *, b=DATA * 2):\n    seen.append(a)\n    return a, b, seen, DATA\nNAME()",
    probe: "IT()",
  },
  "a decorated function's default": {
    code: "@noted\ndef NAME(dry=DATA):\n    'Purges.'\n    return dry\nNAME()",
    probe: "IT(), IT.__doc__, IT.__wrapped__(), inspect.signature(IT)",
  },
  "a function's attributes": { code: "def NAME(): pass\nNAME.tag = DATA", probe: "IT.tag, IT.__name__" },
  annotations: {
    code: "def NAME(a: typing.Literal[DATA], b: int = 1) -> list[str]: pass",
    probe: "inspect.signature(IT)",
  },
  "annotations that were read": {
    code: "def NAME(a: typing.Literal[DATA]): pass\nNAME.__annotations__",
    probe: "IT.__annotations__",
  },
  "lambdas on one line": {
    code: "NAME = [lambda: 1, lambda x=DATA: x, lambda: lambda: 3, *(lambda n=n: n for n in (4, 5))]",
    probe: "IT[0](), IT[1](), IT[2]()(), IT[3](), IT[4]()",
  },
  "closures that share a variable": {
    code: `def NAME(text):
    def add():
        nonlocal text
        text += "+"
    def read(n=1): return read(n - 1) if n else text
    return add, read
NAME = NAME(DATA)`,
    probe: "IT[0](), IT[1]()",
  },
  "a coroutine function that leaves out await": {
    code: "async def NAME(a=DATA):\n    async def inner(): return a\n    asyncio.sleep(0)\n    return inner()",
    probe: "await IT()",
  },
  "a function of a script that returns": { code: "NAME = lambda a=DATA: a\nreturn 1", probe: "IT()" },
  "the branch that was taken": {
    code: "if len(DATA) % 2:\n    def NAME(): return 'odd'\nelse:\n    def NAME(): return 'even'",
    probe: "IT()",
  },
  "a partial": { code: "NAME = functools.partial(lambda a, b: a + b, DATA)", probe: "IT('!')" },
  "a context manager": {
    code: "@contextlib.contextmanager\ndef NAME(a=DATA): yield a",
    probe: "entered(IT())",
  },
  "a function that dispatches": {
    code: "@functools.singledispatch\ndef NAME(x): return 'any'\nNAME.register(int, lambda x, a=DATA: a)\nNAME(1)",
    probe: "IT(1), IT(''), IT(1.0), len(IT.registry)",
  },
  "an empty cache": {
    code: "@functools.lru_cache(maxsize=2)\ndef NAME(a=DATA): return a",
    probe: "IT.__wrapped__(), IT.cache_info()",
  },
  "a dataclass": {
    code: `@dataclass(order=True)
class NAME:
    channel: str = DATA
    tags: list[str] = field(default_factory=lambda a=DATA: [a], metadata={"a": DATA})
    scale: dataclasses.InitVar[int] = 2
    count: typing.ClassVar[int] = 0
    _: dataclasses.KW_ONLY
    next: Undefined | None = None
    def __post_init__(self, scale): self.tags *= scale
NAME.channel = "set later"`,
    probe:
      "IT(), IT.channel, IT() == IT(), IT('a') < IT('b'), dataclasses.asdict(IT()), IT.__doc__, IT.__hash__, " +
      "dataclasses.fields(IT)[1].metadata, dataclasses.replace(IT(), channel='c'), IT.__init__.__code__.co_varnames, dataclasses.fields(IT)[2].type",
  },
  "frozen records in a set of their class": {
    code: `@dataclass(frozen=True, slots=True)
class NAME:
    text: str = DATA
    known: typing.ClassVar[set] = set()
NAME.known.add(NAME())
NAME = NAME()`,
    probe: "IT, IT in IT.known, type(IT)() in IT.known, raised(lambda: setattr(IT, 'text', 1))",
  },
  "a dataclass that inherits": {
    code: `NAME = dataclasses.make_dataclass("Made", [("a", str, DATA), ("b", int, 1)], frozen=True)
@dataclass(frozen=True)
class NAME(NAME):
    c: str = DATA
    def __repr__(self): return "own " + super().__repr__()`,
    probe: "IT(), IT().c, raised(lambda: setattr(IT(), 'other', 1)), IT.__base__.__annotations__",
  },
  "a namedtuple": {
    code: "NAME = collections.namedtuple('Row', [DATA, 'def'], defaults=[DATA], rename=True)(1)",
    probe: "IT, IT._asdict(), type(IT)(2), IT._make([3, 4]), IT._replace(_1=0)",
  },
  "a NamedTuple": {
    code: "class NAME(typing.NamedTuple):\n    a: str = DATA\n    def twice(self): return self.a * 2",
    probe: "IT(), IT().twice(), IT.__annotations__, inspect.signature(IT)",
  },
  "a TypedDict": {
    code: "class NAME(typing.TypedDict, total=False):\n    a: typing.Required[str]\n    b: int",
    probe: "IT(a=1), IT.__required_keys__, typing.get_type_hints(IT)",
  },
  "an Enum from a call": {
    code: "NAME = enum.Enum('S', [DATA, 'LAST'])",
    probe: "list(IT), IT(1), IT['LAST'] is IT.LAST, raised(lambda: IT(3))",
  },
  "an enum with code of its own": {
    code: `class NAME(str, enum.Enum):
    def __new__(cls, text, size):
        EFFECTS.append(text)
        member = str.__new__(cls, text)
        member._value_, member.size = text.upper(), size
        return member
    A = DATA, 1
    ALIAS = DATA, 2
    name_ = "-", 3
    @classmethod
    def _missing_(cls, value): return cls.A
    @property
    def twice(self): return self.size * 2
NAME = {NAME.A: NAME}`,
    probe: "[(a, a + '', a.twice, list(b), b.ALIAS is a, b(0), IT[b.A] is b) for a, b in IT.items()]",
  },
  flags: {
    code: "NAME = enum.IntFlag('F', {'B': 2, DATA: 1})(3)",
    probe: "IT, list(IT), ~IT, IT & 1, str(IT), IT | 8",
  },
  "a method's default": {
    code: "class NAME:\n    def key(self, key=uuid.uuid4(), a: str = DATA): return key, a",
    probe: "IT().key(), IT.key.__annotations__",
  },
  "a class with every kind of attribute": {
    code: `class NAME:
    text, lock = DATA, threading.Lock()
    class Inner:
        text = DATA
    def __init__(self): self.__own = self.text
    @property
    def own(self): return self.__own
    @own.setter
    def own(self, value): self.__own = value * 2
    @functools.cached_property
    def once(self): return [self.text]
    @staticmethod
    def fixed(a=DATA): return a
    @classmethod
    def make(cls): return cls()
NAME.added = lambda self, a=DATA: a
NAME = NAME()
NAME.own = "x"`,
    probe:
      "IT.own, IT.once, IT.fixed(), IT.make().own, IT.added(), IT.Inner.text, IT.Inner, entered(IT.lock), " +
      "[name for name in vars(type(IT)) if name[0] != '_']",
  },
  "a class whose base was replaced": {
    code: `class NAME(abc.ABC):
    @abc.abstractmethod
    def text(self, a=DATA): return a
NAME.register(int)
class NAME(NAME):
    def text(self): return super().text() + "!"`,
    probe: "IT().text(), raised(IT.__base__), isinstance(1, IT.__base__), isinstance(1, IT)",
  },
  "classes that register themselves": {
    code: `class NAME(type):
    def __init__(cls, *args, **options): EFFECTS.append(cls.__name__)
    def __len__(cls): return len(cls.all)
class NAME(metaclass=NAME):
    all = []
    def __init_subclass__(cls, tag): cls.all.append((tag, cls))
class NAME(NAME, tag=DATA): pass`,
    probe: "IT.all, len(IT), IT.all[0][1] is IT",
  },
  "an instance that pickle would change": {
    code: `class NAME(dict):
    def __new__(cls):
        EFFECTS.append("new")
        return super().__new__(cls)
    def __setitem__(self, key, value): super().__setitem__(key, value * 2)
    def __reduce__(self): return dict, ()
    __getattr__ = dict.__getitem__
NAME = NAME()
NAME["a"] = DATA`,
    probe: "IT, IT.a, type(IT)",
  },
  "instances that are in each other's sets": {
    code: `class NAME:
    name = None
    def __init__(self, name): self.name, self.near = name, set()
    def __hash__(self): return hash(self.name)
NAME = NAME(DATA), NAME("b")
NAME[0].near.add(NAME[1])
NAME[1].near.add(NAME[0])`,
    probe: "IT[0] in IT[1].near, IT[1] in IT[0].near",
  },
  "a list that its class holds": {
    code: "class NAME(list): __slots__ = ('tag', 'unset')\nNAME.only = NAME = NAME([DATA])\nNAME.tag = DATA",
    probe: "IT, IT.tag, IT.only is IT, hasattr(IT, 'unset')",
  },
  "subclasses of built-in types": {
    code: `NAME = [type("Own", (base,), {})(*args) for base, *args in [
    (str, DATA), (int, 3), (tuple, [DATA]), (set, [DATA]), (frozenset, [DATA]), (collections.deque, [DATA], 2),
    (collections.OrderedDict, {DATA: 1}), (collections.defaultdict, list), (collections.Counter, DATA)]]
for each in NAME: each.tag = DATA`,
    probe: "IT, [each.tag for each in IT], IT[7]['new']",
  },
  exceptions: {
    code: `class NAME(Exception):
    def __init__(self, text): super().__init__(f"bad {text}")
try: raise NAME(DATA) from OSError(2, "gone", DATA)
except Exception as error: NAME = ExceptionGroup("all", [error])`,
    probe: "IT, str(IT.exceptions[0]), str(IT.exceptions[0].__cause__)",
  },
  "a bound method that was replaced": {
    code: "class NAME:\n    def get(self, a=DATA): return a\nNAME = NAME().get\ntype(NAME.__self__).get = None",
    probe: "IT()",
  },
  "an ordering": {
    code: `@functools.total_ordering
class NAME:
    def __lt__(self, other): return False
NAME.__eq__ = lambda self, other: True`,
    probe: "IT() >= IT(), IT() > IT(), len({IT()})",
  },
  "generic types": {
    code: `class NAME[T: int, *Ts, **P](typing.Protocol):
    def get[U](self, a: T) -> U: ...
NAME = typing.runtime_checkable(NAME), typing.NewType(DATA, int), typing.TypeVar(DATA, int, str)`,
    probe:
      "IT, IT[0].__type_params__, isinstance({}, IT[0]), isinstance(1, IT[0]), IT[0].get.__annotations__",
  },
  "type aliases": {
    code: "type NAME[T] = list[T]\nNAME = NAME[int]",
    probe: "IT, IT.__value__, IT.__module__",
  },
  "objects that are compared by identity": {
    code: "NAME = (lambda mark: (mark, lambda a=mark: a, dataclasses.MISSING))(object())",
    probe: "IT[0] is IT[1](), IT[2] is dataclasses.MISSING",
  },
  "iterators and views": {
    code: "NAME = {DATA: 1}\nNAME = NAME, NAME.keys(), itertools.count(5, 2), iter([1, 2, 3] * 9)\nnext(NAME[3])",
    probe: "IT[0].update(b=2), list(IT[1]), next(IT[2]), next(IT[3])",
  },
  "a cache with entries": {
    code: "@functools.cache\ndef NAME(): EFFECTS.append('sent')\nNAME()",
    probe: "IT()",
    isLost: true,
  },
  "a generator": { code: "NAME = (each for each in DATA)", probe: "type(IT)", isLost: true },
  "a function with no source": { code: "NAME = eval('lambda: 1')", probe: "IT()", isLost: true },
  "the globals": { code: "NAME = [globals()]", probe: "IT[0] is globals()", isLost: true },
};

export function codeOf({ code }: Kind, name: string, data: string): string {
  return code.replaceAll("NAME", name).replaceAll("DATA", data);
}

export function probeOf({ probe }: Pick<Kind, "probe">, value: string): string {
  return probe.replaceAll(/\bIT\b/g, value);
}
