# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Tools whose errors say what to do next."""

import wire
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

server = FastMCP("news")


@server.tool
def top_stories(count: int) -> str:
    """List the top stories, each with its ID."""
    return "\n".join(f"{each} {wire.story(each).title}" for each in wire.top_ids()[:count])


@server.tool
def first_sentence(story_id: int) -> str:
    """Read how a story's article begins."""
    try:
        return wire.sentences(wire.text(wire.story(story_id)))[0]
    except LookupError:
        raise ToolError(f"There is no story {story_id}. Use an ID from top_stories.") from None
    except OSError:
        other = next(filter(is_readable, wire.top_ids()), None)
        remedy = f"Read story {other} instead." if other else "No other can be read either."
        raise ToolError(f"That story's site is down, and trying again won't help. {remedy}") from None


def is_readable(story_id: int) -> bool:
    try:
        return bool(wire.text(wire.story(story_id)))
    except OSError:
        return False


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
