# /// script
# requires-python = ">=3.11"
# dependencies = ["openai>=3,<4"]
# ///
"""The agent loop. Run it with a question."""

import sys
from collections.abc import Callable
from typing import Any

import wire
from openai import OpenAI

MAX_REQUESTS = 8
client = OpenAI()  # It reads OPENAI_BASE_URL and OPENAI_API_KEY.


def top_stories(count: int) -> str:
    """List the top stories, each with its ID."""
    return "\n".join(f"{each} {wire.story(each).title}" for each in wire.top_ids()[:count])


def first_sentence(story_id: int) -> str:
    """Read how a story's article begins."""
    return wire.sentences(wire.text(wire.story(story_id)))[0]


def describe(tool: Callable[..., str], argument: str) -> Any:
    parameters = {"type": "object", "properties": {argument: {"type": "integer"}}, "required": [argument]}
    return {
        "type": "function",
        "function": {"name": tool.__name__, "description": tool.__doc__, "parameters": parameters},
    }


FUNCTIONS: dict[str, Callable[..., str]] = {"top_stories": top_stories, "first_sentence": first_sentence}
TOOLS = [describe(top_stories, "count"), describe(first_sentence, "story_id")]


def answer(question: str) -> str:
    messages: list[Any] = [{"role": "user", "content": question}]
    reply = client.chat.completions.create(model="any", messages=messages, tools=TOOLS).choices[0].message
    # Each of `reply.tool_calls` has `.id`, `.function.name`, and `.function.arguments`, which is JSON.
    return reply.content or ""


if __name__ == "__main__":
    print(answer(sys.argv[1]))
