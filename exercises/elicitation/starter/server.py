# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""A tool that guesses, and works in silence."""

import wire
from fastmcp import Context, FastMCP

server = FastMCP("news")


@server.tool
async def digest(ctx: Context) -> str:
    """Make a digest of the top stories."""
    count = 3
    lines = []
    for story_id in wire.top_ids()[:count]:
        lines.append(wire.story(story_id).title)
    return "\n".join(lines)


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
