# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""A reviewer that is asked once, and reads nothing."""

from fastmcp import Context, FastMCP
from mcp.types import SamplingMessage, TextContent

server = FastMCP("news")
SYSTEM = """Check a draft against its sources. Reply with one of:
READ 123, to read the story with that ID
APPROVED
REJECTED: the reason"""


async def ask_model(ctx: Context, system: str, prompt: str, max_tokens: int) -> str:
    """Sampling: borrows the host's model for one request, which starts from nothing."""
    message = SamplingMessage(role="user", content=TextContent(type="text", text=prompt))
    reply = await ctx.session.create_message([message], max_tokens=max_tokens, system_prompt=system)
    return reply.content.text if isinstance(reply.content, TextContent) else ""


@server.tool
async def review(draft: str, ctx: Context) -> str:
    """Have a second agent check a draft against the stories that it cites."""
    return await ask_model(ctx, SYSTEM, draft, 60)


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
