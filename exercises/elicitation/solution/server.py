# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""A tool that asks the user, and says how far it has come."""

import wire
from fastmcp import Context, FastMCP

server = FastMCP("news")


@server.tool
async def digest(ctx: Context) -> str:
    """Make a digest of the top stories. It asks the user how many."""
    answer = await ctx.elicit("How many stories would you like?", int)
    if answer.action != "accept":
        return "The user wants no digest now."
    lines = []
    for story_id in wire.top_ids()[: answer.data]:
        lines.append(wire.story(story_id).title)
        await ctx.report_progress(len(lines), answer.data)
    return "\n".join(lines)


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
