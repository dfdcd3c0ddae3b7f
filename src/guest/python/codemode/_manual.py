"""What `search`, `describe` and `help` say about codemode's own helpers."""

import re
from typing import NamedTuple


class Entry(NamedTuple):
    signature: str
    summary: str
    # A search finds the helper by these words. They are few, since most queries are for tools.
    cues: str
    details: str = ""

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0]


_ENTRIES = [
    Entry(
        "search(query, server=None, limit=8)",
        "Finds tools by what they do. The hits print as signatures, and can be called.",
        r"(find|search|list|discover)( for| all| the)? tools?",
    ),
    Entry(
        "describe(*names)",
        "Gives a tool's signature, docs and result shape, or a server's tools.",
        r"(describe|signature of|schema of)( a| the)? tools?",
    ),
    Entry(
        "paginate(tool, *args, items_key=None, ignore_total=False, **kwargs)",
        "Gives every item of a list that comes in pages.",
        r"paginat\w*|paging|pages? through|(all|next|every)( the)? (result )?pages?",
        'Write `async for row in codemode.paginate(crm.list_issues, state="open")`, or await it for a list. '
        "The loop may change or delete the items. If a page holds several lists, name yours with items_key. "
        "With ignore_total=True, a list may end short of its total.",
    ),
    Entry(
        "save(name, function, description=None)",
        "Keeps a function, to be called later as scripts.<name>(...).",
        r"(save|keep|reuse)( a| the| this| my)? (script|function)s?",
    ),
    Entry(
        "servers",
        'Holds every server by its exact name, as in codemode.servers["my crm"].',
        r"(list|all|which)( the| mcp)? servers",
    ),
    Entry(
        "calls",
        "Lists the session's recent calls, so that a script can see what it wrote and undo that.",
        r"undo|roll ?back|journal|(recent|earlier|previous|past) (calls?|writes?)|(call|write) history"
        r"|response headers?",
        "Each has id, run, server, tool, arguments, state, error, result and content. "
        "A call of an HTTP API also has the answer's headers.",
    ),
    Entry(
        "acknowledge(call_id)",
        "Lets a retry go on past an earlier write, whose id is in codemode.calls.",
        r"acknowledge|unknown outcome",
    ),
    Entry("output", "Holds all that the previous run printed.", r"(previous|full|truncated|cut) output"),
    Entry(
        "show(*images)",
        "Puts images in the reply: results, figures, PIL images, paths or bytes.",
        r"(show|display)( an?| the)? (image|picture|figure|chart|plot)s?",
    ),
    Entry(
        'host_path(path=".")',
        "Says where a local server finds a file of the workspace or of a mount.",
        r"(host|real) path",
    ),
    Entry(
        'log(*message, level="info")',
        "Tells the host something while the script runs.",
        r"(report|log|show) progress",
    ),
    Entry(
        "submit_result(summary, changed_files=())",
        "Records a summary for `codemode changes`.",
        r"submit( a| the)? (result|summary)",
    ),
    Entry(
        'ask_llm(prompt, context="")',
        'Asks the model that the "llm" setting names, and gives its answer as text.',
        r"ask( an?| the)? (llm|model)",
    ),
    Entry(
        "Error",
        "Is the base of ToolError, ValidationError, PolicyError, UpstreamError and LimitError.",
        r"(tool|validation|policy|upstream|limit)error",
        "A ToolError has server, tool, text, data and status. After a ValidationError or a PolicyError "
        "the call was never sent. An UpstreamError has may_have_run, and a LimitError has setting.",
    ),
]
_BY_NAME = {entry.name: entry for entry in _ENTRIES}


def entry_for(name: str) -> Entry | None:
    """The entry for a name as a script would write it, such as "codemode.calls[-1]"."""
    found = re.match(r"\s*(?:await )?codemode\.(\w+)", name)
    if not found or re.match(r"\s*(?:await )?codemode\.servers\s*[.\[]", name):
        return None
    return _BY_NAME.get("Error" if found[1].endswith("Error") else found[1])


def matching(query: str) -> list[Entry]:
    words = " ".join(re.findall(r"[^\W_]+", query.lower()))
    named = entry_for(query)
    return [entry for entry in _ENTRIES if entry is named or re.search(rf"\b(?:{entry.cues})\b", words)]


def text_of(entry: Entry) -> str:
    return f"codemode.{entry.signature}\n\n{entry.summary} {entry.details}".rstrip()


def overview() -> str:
    lines = [f"codemode.{entry.signature}  # {entry.summary}" for entry in _ENTRIES]
    return "\n".join(
        ["Each server is a global, and each of its tools a function. codemode adds these:", *lines]
    )
