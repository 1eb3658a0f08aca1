# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Articles that should stay in the server."""

import wire
from fastmcp import FastMCP

server = FastMCP("news")


@server.tool
def discover(count: int) -> str:
    """List the top stories."""
    stories = [wire.story(story_id) for story_id in wire.top_ids()[:count]]
    return "\n\n".join(f"{story.title}\n{wire.text(story)}" for story in stories)


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
