# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""One tool that does the whole job."""

import wire
from fastmcp import FastMCP

server = FastMCP("news")


@server.tool
def find_stories(topic: str) -> str:
    """Find today's stories on a one-word topic, best first, each with its main point."""
    lines = []
    for story in sorted(map(wire.story, wire.top_ids()), key=lambda each: -each.score):
        try:
            article = wire.text(story)
        except OSError:
            continue
        if topic.lower() in article.lower():
            lines.append(f"{story.title}: {wire.sentences(article)[0]}")
    return "\n".join(lines) or f"No story is about {topic}."


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
