"""FastMCP's code mode over one upstream, whose command is the arguments."""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.server import create_proxy


async def main() -> None:
    # A client that is already connected is reused. Otherwise each call opens a session of its own.
    async with Client(StdioTransport(sys.argv[1], sys.argv[2:])) as upstream:
        proxy = create_proxy(upstream)
        proxy.add_transform(CodeMode(max_tool_calls=None))
        await proxy.run_stdio_async(show_banner=False)


asyncio.run(main())
