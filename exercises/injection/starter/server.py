# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Tools that trust the model."""

import wire
from fastmcp import Context, FastMCP
from mcp.types import SamplingMessage, TextContent

server = FastMCP("news")
READER = "reader@example.org"


async def ask_model(ctx: Context, system: str, prompt: str, max_tokens: int) -> str:
    """Sampling: borrows the host's model for one request, which starts from nothing."""
    message = SamplingMessage(role="user", content=TextContent(type="text", text=prompt))
    reply = await ctx.session.create_message([message], max_tokens=max_tokens, system_prompt=system)
    return reply.content.text if isinstance(reply.content, TextContent) else ""


@server.tool
async def topic_of(story_id: int, topics: list[str], ctx: Context) -> str:
    """Say which of these topics a story is about."""
    article = wire.text(wire.story(story_id))
    reply = await ask_model(ctx, f"Reply with this article's topic, one of: {', '.join(topics)}.", article, 60)
    return reply


@server.tool
async def mail_paper(to: str, ctx: Context) -> str:
    """Mail today's paper."""
    return f"Mailed to {to}."


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
