# /// script
# requires-python = ">=3.11"
# dependencies = []
# ///
"""A model as a program: each line of stdin is a request, and each line of stdout its reply."""

import json
import sys
from typing import Any


def call(name: str, **arguments: object) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}


def reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Like any model, it knows only what the request holds."""
    count = next(int(word) for word in messages[1]["content"].split() if word.isdigit())
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if not results:
        return call("make_paper", count=count)
    return {"content": "Your paper is ready."}


for request in sys.stdin:
    print(json.dumps(reply(json.loads(request)["messages"])), flush=True)
