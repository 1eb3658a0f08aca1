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
    """List the top stories of the front page, each with its ID and its score."""
    stories = [wire.story(story_id) for story_id in wire.top_ids()[:count]]
    return "\n".join(f"{each.id} {each.title} ({each.score} points)" for each in stories)


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
