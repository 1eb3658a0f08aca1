# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""Tools that are safe even when the model is fooled."""

import wire
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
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
    for topic in topics:
        if topic.lower() == reply.strip(" .\n").lower():
            return topic
    raise ToolError("The story's topic could not be told. Leave the story out.")


@server.tool
async def mail_paper(to: str, ctx: Context) -> str:
    """Mail today's paper."""
    if to != READER:
        answer = await ctx.elicit(f"Mail your paper to {to}?", bool)
        if answer.action != "accept" or not answer.data:
            raise ToolError("The user did not allow that address. Nothing was sent.")
    return f"Mailed to {to}."


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
