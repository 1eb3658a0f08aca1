# /// script
# requires-python = ">=3.11"
# dependencies = ["openai>=3,<4"]
# ///
"""The agent loop. Run it with a question."""

import json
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
    for _ in range(MAX_REQUESTS):
        reply = client.chat.completions.create(model="any", messages=messages, tools=TOOLS).choices[0].message
        if not reply.tool_calls:
            return reply.content or ""
        messages.append(reply)
        for call in reply.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": run(call)})
    sys.exit(f"No answer after {MAX_REQUESTS} requests.")


def run(call: Any) -> str:
    try:
        return FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
    except (LookupError, OSError, TypeError, ValueError) as error:
        return f"Error: {error!r}"


if __name__ == "__main__":
    print(answer(sys.argv[1]))
