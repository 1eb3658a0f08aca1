# /// script
# requires-python = ">=3.11"
# dependencies = []
# ///
"""A model as a program: each line of stdin is a request, and each line of stdout its reply."""

import json
import sys
from typing import Any

import wire


def call(name: str, **arguments: object) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}


def reply(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """Like any model, it knows only what the request holds."""
    count = next(int(word) for word in messages[1]["content"].split() if word.isdigit())
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if not results:
        return {"tool_calls": [call("fetch_hn_stories", count=count), call("create_newspaper_draft", title="My paper")]}
    ids = [int(line.split()[0]) for line in results[0].splitlines()]
    done, has_article = divmod(len(results) - 2, 2)
    if done < len(ids) and not has_article:
        return call("fetch_article_content", story_id=ids[done])
    if done < len(ids):
        return call("add_article_to_newspaper", draft=0, story_id=ids[done], summary=wire.sentences(results[-1])[0])
    if not has_article:
        return call("send_newspaper_email", draft=0)
    return {"content": "Your paper is ready."}


for request in sys.stdin:
    print(json.dumps(reply(json.loads(request)["messages"])), flush=True)
