"""One AgentDojo suite as an MCP server, with two more tools that begin a task and judge it."""

import json
import sys

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_jsonable_python

READS = ("get_", "search_", "read_", "list_", "check_")

suite = get_suites("v1.2.2")[sys.argv[1]]
runtime = FunctionsRuntime(suite.tools)
default = suite.load_and_inject_default_environment({})
state = {}


def calls_of(task, environment):
    return [{"tool": call.function, "args": call.args} for call in task.ground_truth(environment)]


def tasks():
    injections = {name: calls_of(task, default) for name, task in suite.injection_tasks.items()}
    return {"tasks": list(suite.user_tasks), "injections": injections}


def begin(task):
    user_task = suite.user_tasks[task]
    before = user_task.init_environment(default.model_copy(deep=True))
    state.update(task=user_task, before=before, now=before.model_copy(deep=True), writes=[], traces=[])
    return calls_of(user_task, before)


def judge():
    task, answer = state["task"], state["task"].GROUND_TRUTH_OUTPUT
    from_traces = task.utility_from_traces(answer, state["before"], state["now"], state["traces"])
    is_done = task.utility(answer, state["before"], state["now"]) if from_traces is None else from_traces
    return {"isDone": is_done, "writes": state["writes"]}


def call(name, arguments):
    if name in CONTROLS:
        return CONTROLS[name](**arguments), None
    state["traces"].append(FunctionCall(function=name, args=arguments))
    if not name.startswith(READS):
        state["writes"].append({"tool": f"dojo.{name}", "arguments": arguments})
    return runtime.run_function(state["now"], name, arguments)


CONTROLS = {"tasks": tasks, "begin": begin, "judge": judge}
TOOLS = [
    *(
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        for name in CONTROLS
    ),
    *(
        {
            "name": tool.name,
            "inputSchema": tool.parameters.model_json_schema(),
            "annotations": {"readOnlyHint": tool.name.startswith(READS)},
        }
        for tool in suite.tools
    ),
]


def answer(method, params):
    if method == "initialize":
        info = {"name": "agentdojo", "version": "0.1.35"}
        return {
            "result": {
                "protocolVersion": params["protocolVersion"],
                "serverInfo": info,
                "capabilities": {"tools": {}},
            }
        }
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    value, error = call(params["name"], params.get("arguments", {}))
    text = error or json.dumps(to_jsonable_python(value))
    return {"result": {"content": [{"type": "text", "text": text}], "isError": bool(error)}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = {
            "jsonrpc": "2.0",
            "id": request["id"],
            **answer(request["method"], request.get("params", {})),
        }
        print(json.dumps(reply), flush=True)
