"""Writes data/price-table.tsv from two maintained tables: `uv run --upgrade release/prices.py`.

Prices, with their tiers and announced changes, come from genai-prices. Input windows, cache minimums and more of each
model's names come from litellm.
"""

# /// script
# requires-python = ">=3.11"
# dependencies = ["genai-prices", "litellm"]
# ///

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from genai_prices.data import providers

Json = dict[str, Any]

# Our name for each source, genai-prices' and litellm's, and which of its models to list.
# A name that several have is priced as at the first.
SOURCES = [
    ("anthropic", "anthropic", "anthropic", r"claude"),
    ("openai", "openai", "openai", r"(?!gpt-oss)(gpt|chat|codex|o\d|computer)"),
    ("gemini", "google", "gemini", r"gemini"),
    ("deepseek", "deepseek", "deepseek", r"deepseek"),
    ("x-ai", "x-ai", "xai", r"grok"),
    ("mistral", "mistral", "mistral", r"\w*[sx]tral"),
    ("bedrock", "aws", "", r"(global|regional)\."),
    ("groq", "groq", "groq", r""),
    ("openrouter", "openrouter", "", r"\w[^/]*/(?!.*:batch)"),
]
RATES = {
    "input": "input_mtok",
    "cached": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_hour": "cache_write_1h_mtok",
    "output": "output_mtok",
}
# From the providers' own pages, for models that litellm has not listed yet, or has dropped.
CACHE_MINIMUMS = {
    r"claude-[a-z]+-5": 512,
    r"claude-3.*haiku": 2048,
    r"gemini-[3-9]": 4096,
}

LITELLM: Json = json.loads(
    Path(
        str(
            distribution("litellm").locate_file(
                "litellm/model_prices_and_context_window_backup.json"
            )
        )
    ).read_text()
)


def main() -> None:
    today = datetime.now(UTC).date()
    lines = [
        f"# Written by release/prices.py on {today}, from genai-prices {version('genai-prices')} (Pydantic) and",
        f"# litellm {version('litellm')} (Berri AI), both under the MIT licence. Dollars for a million tokens.",
    ]
    for ours, theirs, litellms, wanted in SOURCES:
        provider = next(provider for provider in providers if provider.id == theirs)
        for name, model in sorted(dict(names(provider, litellms)).items()):
            if re.match(wanted, name) and (
                found := entry(name, model, litellm_entry(name, litellms), today)
            ):
                lines.append(
                    f"{ours}/{name}\t{json.dumps(found, separators=(',', ':'))}"
                )
    (Path(__file__).parent.parent / "data/price-table.tsv").write_text(
        "\n".join(lines) + "\n", newline="\n"
    )


def names(provider: Any, litellms: str) -> Iterator[tuple[str, Any]]:
    """Each name of each model. One of litellm's counts only if the two tables agree on its price."""
    for key, listed in LITELLM.items():
        name = key.removeprefix(f"{litellms}/")
        if listed.get("litellm_provider") == litellms and (
            model := provider.find_model(name)
        ):
            rate = model.get_prices(datetime.now(UTC)).input_mtok
            if (
                rate is not None
                and abs(base(rate) - listed.get("input_cost_per_token", -1) * 1e6)
                < 1e-6
            ):
                yield name, model
    for model in provider.models:
        if litellms:
            clauses = getattr(model.match, "or_", [model.match])
            yield from (
                (clause.equals.lower(), model)
                for clause in clauses
                if hasattr(clause, "equals")
            )
        yield model.id.lower(), model


def litellm_entry(name: str, litellms: str) -> Json:
    """For a host's model, its maker's entry."""
    at_maker = re.sub(r"^.*/|^\w+\.\w+\.|-v1:0$", "", name)
    keys = [
        f"{litellms}/{name}",
        at_maker,
        at_maker.replace(".", "-"),
        f"gemini/{at_maker}",
    ]
    return next((LITELLM[key] for key in keys if key in LITELLM), {})


def entry(name: str, model: Any, listed: Json, today: date) -> Json | None:
    """None for a model that writes no text, or whose price goes by the time of day."""
    # A retired name may be routed to a successor, at that one's price. The logs that hold it are from before.
    retired = date.fromisoformat(
        "/" not in name and listed.get("deprecation_date") or str(date.max)
    )
    current, coming = model.prices, None
    for each in model.prices if isinstance(model.prices, list) else []:
        start = getattr(each.constraint, "start_date", None)
        if start and retired <= min(start, today):
            break
        if each.constraint is None or start and start <= today:
            current = each.prices
        elif start:
            coming = coming or {
                "from": str(start),
                "price": price(name, each.prices, listed),
            }
        else:
            current = None
    if current is None or listed.get("mode", "chat") not in ("chat", "responses"):
        return None
    found = {
        "window": listed.get("max_input_tokens") or model.context_window,
        "price": price(name, current, listed),
        "next_price": coming,
    }
    return (
        {key: value for key, value in found.items() if value}
        if found["price"]
        else None
    )


def price(name: str, prices: Any, listed: Json) -> Json | None:
    rates = {
        ours: rate
        for ours, theirs in RATES.items()
        if (rate := getattr(prices, theirs, None)) is not None
    }
    if name.endswith(":free"):
        return {"input": 0, "output": 0}
    if "input" not in rates or "output" not in rates:
        return None
    found: Json = {key: base(rate) for key, rate in rates.items()}
    if tiers := getattr(rates["input"], "tiers", None):
        output = getattr(rates["output"], "tiers", None)
        found["long"] = {
            "above": tiers[0].start,
            "input_times": round(float(tiers[0].price) / found["input"], 4),
            "output_times": round(float(output[0].price) / found["output"], 4)
            if output
            else 1,
        }
    if "claude" in name:
        found["cache_at"] = "mark"
    elif "gpt" in name and "cache_write" in found:
        # OpenAI charges for writes from GPT-5.6 on, which also brought breakpoints.
        found |= {"cache_at": "end", "cache_minutes": 30}
    known = (
        minimum
        for pattern, minimum in CACHE_MINIMUMS.items()
        if re.search(pattern, name)
    )
    if "cached" in found and (
        minimum := listed.get("prompt_cache_min_tokens") or next(known, None)
    ):
        found["cache_minimum"] = int(minimum)
    return found


def base(rate: Any) -> float:
    return float(getattr(rate, "base", rate))


if __name__ == "__main__":
    main()
