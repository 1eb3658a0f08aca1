# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""A first tool."""

import wire
from fastmcp import FastMCP

server = FastMCP("news")


@server.tool
def top_stories(count: int) -> str:
    first = wire.story(wire.top_ids()[0])
    return str(first)  # Return `count` stories, and less about each.


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
