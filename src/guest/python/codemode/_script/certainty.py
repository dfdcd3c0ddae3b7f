"""Whether a wrong call is certain to fail the script: nothing guards it, and nothing catches its error."""

import ast
from functools import cached_property

from .flow import Flow
from .outline import FUNCTIONS, Outline, called_name, end_of, start_of

_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Certainty:
    def __init__(self, outline: Outline, flow: Flow) -> None:
        self._outline = outline
        self._flow = flow
        self._known: dict[ast.AST, bool] = {}

    def of(self, node: ast.AST) -> bool:
        if node not in self._known:
            self._known[node] = False  # A function does not make itself certain by calling itself.
            sinks = self._flow.sinks.get(node, ()) if isinstance(node, ast.Call) else ()
            self._known[node] = self._is_reached(node) and all(map(self._lets_errors_out, sinks))
        return self._known[node]

    def _lets_errors_out(self, sink: ast.AST) -> bool:
        if isinstance(sink, ast.Call):
            keeps_errors = any(keyword.arg == "return_exceptions" for keyword in sink.keywords)
            if keeps_errors or called_name(sink) in ("wait", "as_completed"):
                return False
        return self.of(sink)

    def _is_reached(self, node: ast.AST) -> bool:
        if self._may_be_skipped(node):
            return False
        inner = node
        for outer in self._outline.ancestors(node):
            if isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef):
                calls = map(self._outline.call_of, self._outline.uses.get(outer.name, ()))
                return not outer.decorator_list and any(self.of(call) for call in calls if call)
            if _guards(outer, inner):
                return False
            inner = outer
        return True

    def _may_be_skipped(self, node: ast.AST) -> bool:
        """Whether an earlier statement may leave a loop or function that `node` is in."""
        exits = self._first_exits
        for outer in self._outline.ancestors(node) if exits else ():
            if outer in exits and exits[outer] <= start_of(node):
                return True
            if isinstance(outer, FUNCTIONS):
                break
        return False

    @cached_property
    def _first_exits(self) -> dict[ast.AST, tuple[int, int]]:
        """Where each loop, each function and the script can first be left."""
        outline = self._outline
        stops = [call for call in outline.all(ast.Call) if called_name(call) in ("exit", "quit")]
        ways: dict[ast.AST, tuple[type, ...]] = dict.fromkeys(stops, FUNCTIONS)
        ways |= dict.fromkeys((*outline.all(ast.Return), *outline.all(ast.Raise)), FUNCTIONS)
        ways |= dict.fromkeys((*outline.all(ast.Continue), *outline.all(ast.Break)), _LOOPS)
        last_first = sorted(ways, key=end_of, reverse=True)
        return {outline.enclosing(way, ways[way]) or outline.tree: end_of(way) for way in last_first}


def _guards(outer: ast.AST, inner: ast.AST) -> bool:
    """Whether `outer` may keep `inner` from running. The body of a `for` is assumed to run."""
    match outer:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return inner not in outer.body
        case ast.While(test=ast.Constant(value=True)):
            return False
        case ast.If() | ast.IfExp() | ast.While():
            return inner is not outer.test
        case ast.BoolOp():
            return inner is not outer.values[0]
        case ast.Try() | ast.TryStar() | ast.match_case() | ast.Lambda():
            return True
        case ast.With() | ast.AsyncWith():
            managers = (item.context_expr for item in outer.items)
            return any(isinstance(call, ast.Call) and called_name(call) == "suppress" for call in managers)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return inner not in outer.generators and any(loop.ifs for loop in outer.generators)
        case _:
            return False
