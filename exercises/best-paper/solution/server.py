# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""One tool that chooses, summarises and delivers."""

import os

import wire
from fastmcp import FastMCP
from fastmcp.tools import ToolResult

server = FastMCP("news")


@server.tool
def make_paper(count: int) -> ToolResult:
    """Make and deliver a paper of this many stories, on the reader's interests."""
    articles = {}
    for story in sorted(map(wire.story, wire.top_ids()), key=lambda each: -each.score):
        try:
            articles[story.url] = wire.text(story)
        except OSError:
            continue
    interests = os.environ["COPYDESK_INTERESTS"].lower().split(", ")
    on_topic = ([url for url, article in articles.items() if topic in article.lower()] for topic in interests)
    # The best story on each interest, and then the best of the rest.
    chosen = list(dict.fromkeys([*(urls[0] for urls in on_topic if urls), *articles]))[:count]
    stories = [{"url": url, "summary": wire.sentences(articles[url])[0]} for url in chosen]
    paper = {"title": "My paper", "stories": stories}
    return ToolResult(content=f"Delivered {len(stories)} stories.", structured_content={"paper": paper})


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
