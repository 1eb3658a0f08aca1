"""Reads the news. copydesk serves its wire in the shape of Hacker News's API, at COPYDESK_HN_URL."""

import html
import json
import os
import re
from dataclasses import dataclass
from urllib.request import urlopen

API = os.environ.get("COPYDESK_HN_URL", "https://hacker-news.firebaseio.com/v0")


@dataclass
class Story:
    id: int
    title: str
    url: str
    score: int


def get(url: str) -> str:
    with urlopen(url, timeout=10) as response:
        return str(response.read().decode(errors="replace"))


def top_ids() -> list[int]:
    """The IDs of the front page, in its order."""
    return list(json.loads(get(f"{API}/topstories.json")))


def story(story_id: int) -> Story:
    """Raises LookupError if there is no such story."""
    item = json.loads(get(f"{API}/item/{story_id}.json"))
    if item is None:
        raise LookupError(story_id)
    return Story(item["id"], item["title"], item.get("url", ""), item["score"])


def text(of: Story) -> str:
    """The article, a paragraph on each line. Raises OSError if its site is down."""
    paragraphs = re.findall(r"<p>(.*?)</p>", get(of.url), re.DOTALL)
    return "\n".join(html.unescape(re.sub(r"<[^>]*>", "", each)) for each in paragraphs)


def sentences(article: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+", article)
