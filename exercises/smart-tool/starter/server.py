# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Three small tools, to be replaced by one."""

import wire
from fastmcp import FastMCP

server = FastMCP("news")


@server.tool
def list_ids() -> list[int]:
    """List the IDs of the front page."""
    return wire.top_ids()


@server.tool
def get_item(story_id: int) -> wire.Story:
    """Fetch a story's title, link and score."""
    return wire.story(story_id)


@server.tool
def read_page(story_id: int) -> str:
    """Read a story's whole article."""
    return wire.text(wire.story(story_id))


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
