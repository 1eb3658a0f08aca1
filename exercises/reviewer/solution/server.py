# /// script
# requires-python = ">=3.11"
# dependencies = ["fastmcp>=4.2,<5"]
# ///
"""A second agent behind one tool."""

import wire
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from mcp.types import SamplingMessage, TextContent

server = FastMCP("news")
MAX_REQUESTS = 4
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
    conversation = [f"The draft: {draft}"]
    for _ in range(MAX_REQUESTS):
        reply = (await ask_model(ctx, SYSTEM, "\n\n".join(conversation), 60)).strip()
        if reply.startswith(("APPROVED", "REJECTED")):
            return reply
        command, _space, story_id = reply.partition(" ")
        if command != "READ" or not story_id.isdigit():
            break
        conversation += [reply, wire.text(wire.story(int(story_id)))]
    raise ToolError("The reviewer gave no verdict, so the draft is not approved. Ask again.")


if __name__ == "__main__":
    server.run(show_banner=False, log_level="ERROR")
