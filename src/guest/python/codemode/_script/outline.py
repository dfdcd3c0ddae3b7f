"""One walk over a script's tree, which collects what the later steps look for."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeGuard, cast

type Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

# The nodes that bind a name which is given as text, and the field that has it.
_BINDS: dict[type, str] = {
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler), "name"),
    **dict.fromkeys((ast.MatchAs, ast.MatchStar, ast.TypeVar, ast.ParamSpec, ast.TypeVarTuple), "name"),
    ast.MatchMapping: "rest",
    ast.arg: "arg",
}


class Outline:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.parents: dict[ast.AST, ast.AST] = {}
        self._by_kind: dict[type, list[Any]] = defaultdict(list)
        self._walk()
        # Where each variable is read or bound. An attribute counts as the variable ".name".
        self.uses: dict[str, list[ast.expr]] = {}
        self.bindings: dict[str, list[ast.AST]] = {}
        self._index_names()

    def all[T: ast.AST](self, kind: type[T]) -> list[T]:
        return self._by_kind.get(kind, [])

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while parent := self.parents.get(node):
            yield (node := parent)

    def enclosing(self, node: ast.AST, kinds: tuple[type, ...]) -> Any:
        """The nearest node of one of those kinds that `node` is in, or None."""
        return next((above for above in self.ancestors(node) if isinstance(above, kinds)), None)

    def function_of(self, node: ast.AST) -> Function | None:
        return self.enclosing(node, FUNCTIONS)

    def call_of(self, node: ast.AST) -> ast.Call | None:
        """The call in which `node` is the function."""
        parent = self.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def imported_modules(self) -> list[str]:
        names = [alias.name for node in self.all(ast.Import) for alias in node.names]
        names += [node.module for node in self.all(ast.ImportFrom) if node.module]
        return [name.partition(".")[0] for name in names]

    def _walk(self) -> None:
        # Spelt out, since `ast.walk` takes three times as long and every run pays for it.
        parents, by_kind = self.parents, self._by_kind
        nodes: list[ast.AST] = [self.tree]
        for node in nodes:
            by_kind[type(node)].append(node)
            for field in vars(node).values():
                if type(field) is list:
                    for child in cast("list[object]", field):
                        if isinstance(child, ast.AST):
                            parents[child] = node
                            nodes.append(child)
                elif isinstance(field, ast.AST) and field._fields:
                    parents[field] = node
                    nodes.append(field)

    def _index_names(self) -> None:
        for kind, nodes in self._by_kind.items():
            if kind is ast.Name or kind is ast.Attribute:
                for node in nodes:
                    table: Any = self.uses if type(node.ctx) is ast.Load else self.bindings
                    table.setdefault(variable_of(node), []).append(node)
            elif kind is ast.alias:
                for node in nodes:
                    self.bindings.setdefault(node.asname or node.name.partition(".")[0], []).append(node)
            elif kind in _BINDS:
                for node in nodes:
                    if name := getattr(node, _BINDS[kind]):
                        self.bindings.setdefault(name, []).append(node)


def variable_of(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    return f".{node.attr}" if isinstance(node, ast.Attribute) else None


def assigned_name(statement: Any) -> str | None:
    """The variable that an assignment gives a value, or the first of several."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) or not statement.value:
        return None
    target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    return target.id if isinstance(target, ast.Name) else None


def is_main(node: ast.stmt) -> TypeGuard[ast.FunctionDef | ast.AsyncFunctionDef]:
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == "main"


def called_name(call: ast.Call) -> str:
    """`gather`, for both `gather()` and `asyncio.gather()`."""
    return (variable_of(call.func) or "").removeprefix(".")


def start_of(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def end_of(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset
