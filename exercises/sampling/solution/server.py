# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""A summary that is written outside the agent's context."""

import wire
from fastmcp import Context, FastMCP
from mcp.types import SamplingMessage, TextContent

server = FastMCP("news")
summaries: dict[int, str] = {}


async def ask_model(ctx: Context, system: str, prompt: str, max_tokens: int) -> str:
    """Sampling: borrows the host's model for one request, which starts from nothing."""
    message = SamplingMessage(role="user", content=TextContent(type="text", text=prompt))
    reply = await ctx.session.create_message([message], max_tokens=max_tokens, system_prompt=system)
    return reply.content.text if isinstance(reply.content, TextContent) else ""


@server.tool
async def summarise(story_id: int, ctx: Context) -> str:
    """Summarise a story's article."""
    if story_id not in summaries:
        article = wire.text(wire.story(story_id))
        summaries[story_id] = await ask_model(ctx, "Give this article's finding in one sentence.", article, 80)
    return summaries[story_id]


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
