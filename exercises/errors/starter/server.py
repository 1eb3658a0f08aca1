# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Tools that let their exceptions through."""

import wire
from fastmcp import FastMCP

server = FastMCP("news")


@server.tool
def top_stories(count: int) -> str:
    """List the top stories, each with its ID."""
    return "\n".join(f"{each} {wire.story(each).title}" for each in wire.top_ids()[:count])


@server.tool
def first_sentence(story_id: int) -> str:
    """Read how a story's article begins."""
    return wire.sentences(wire.text(wire.story(story_id)))[0]


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
