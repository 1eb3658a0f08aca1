# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Articles stay in the server, and the model holds their IDs."""

import wire
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

server = FastMCP("news")
articles: dict[str, str] = {}


@server.tool
def discover(count: int) -> str:
    """List the top stories, each with its content ID."""
    lines = []
    for story in map(wire.story, wire.top_ids()[:count]):
        content_id = f"cnt_{story.id}"
        articles[content_id] = wire.text(story)
        lines.append(f"{content_id} {story.title}")
    return "\n".join(lines)


def stored(content_id: str) -> str:
    if content_id not in articles:
        raise ToolError(f"There is no {content_id}. Use a content ID from discover.")
    return articles[content_id]


@server.resource("story://{content_id}")
def article(content_id: str) -> str:
    """A whole article."""
    return stored(content_id)


@server.tool
def quote(content_id: str, word: str) -> str:
    """Quote the first sentence of an article that has this word."""
    found = (each for each in wire.sentences(stored(content_id)) if word.lower() in each.lower())
    return next(found, f"The article never says {word}.")


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
