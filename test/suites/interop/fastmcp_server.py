"""A small stock list, served by FastMCP on stdio, or over HTTP on the port given."""

import sys

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError

server = FastMCP("stock", instructions="Quantities are in boxes.")
boxes: dict[int, int] = {}


@server.tool
def add(item_id: int, quantity: int = 1) -> dict[str, int]:
    """Add boxes of an item."""
    if quantity < 1:
        raise ToolError("The quantity must be positive.")
    boxes[item_id] = boxes.get(item_id, 0) + quantity
    return {"item_id": item_id, "quantity": boxes[item_id]}


@server.tool(annotations={"readOnlyHint": True})
async def item_ids(context: Context) -> list[int]:
    """List the items in stock."""
    await context.report_progress(1, 1, "counted")
    return sorted(boxes)


@server.resource("stock://{item_id}")
def label(item_id: int) -> str:
    return f"{boxes[item_id]} boxes"


@server.prompt
def reorder(item: str) -> str:
    return f"Reorder {item}."


if len(sys.argv) > 1:
    server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
else:
    server.run(show_banner=False)
