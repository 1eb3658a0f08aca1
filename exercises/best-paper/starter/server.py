# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Six small tools that make a newspaper."""

import wire
from fastmcp import FastMCP
from fastmcp.tools import ToolResult

server = FastMCP("news")
drafts: list[tuple[str, list[dict[str, str]]]] = []


@server.tool
def fetch_hn_stories(count: int) -> str:
    """List the top stories, each with its ID and its link."""
    return "\n".join(f"{each.id} {each.url} {each.title}" for each in map(wire.story, wire.top_ids()[:count]))


@server.tool
def fetch_article_content(story_id: int) -> str:
    """Read a story's whole article."""
    return wire.text(wire.story(story_id))


@server.tool
def create_newspaper_draft(title: str) -> str:
    """Start an empty newspaper."""
    drafts.append((title, []))
    return f"Draft {len(drafts) - 1} is open."


@server.tool
def add_article_to_newspaper(draft: int, story_id: int, summary: str) -> str:
    """Add a story to a draft, with your summary of it."""
    drafts[draft][1].append({"url": wire.story(story_id).url, "summary": summary})
    return f"Draft {draft} now holds {len(drafts[draft][1])}."


@server.tool
def get_newspaper_draft(draft: int) -> str:
    """Show all that a draft holds."""
    return str(drafts[draft])


@server.tool
def send_newspaper_email(draft: int) -> ToolResult:
    """Deliver a draft to the reader."""
    title, stories = drafts[draft]
    return ToolResult(content="Delivered.", structured_content={"paper": {"title": title, "stories": stories}})


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
