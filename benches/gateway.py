"""Runs the gateway and mcp-compressor on the same servers: tokens, needed tools shown, and time.

pip install mcp-compressor
python benches/gateway.py MCP_JSON TASKS --call SERVER TOOL

TASKS has a line for each task: {"queries": [...], "needed": [tool names]}. TOOL is called many times with no
arguments, so it must be harmless, and its SERVER must have a `url` and need no session, for the direct calls.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

CALLS = 200
Json = dict[str, Any]


class Client:
    """An MCP client on stdio, with no library, so that the time is the server's."""

    def __init__(self, command: list[str], home: Path) -> None:
        began = time.perf_counter()
        environment = os.environ | {"COPYDESK_HOME": str(home)}
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=quiet, env=environment, text=True
        )
        self.sent = 0
        about = {"name": "bench", "version": "1"}
        self.ask(
            "initialize",
            {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about},
        )
        self.send({"method": "notifications/initialized"})
        self.tools: list[Json] = self.ask("tools/list", {})["tools"]
        self.start = time.perf_counter() - began

    def send(self, message: Json) -> None:
        print(
            json.dumps({"jsonrpc": "2.0"} | message),
            file=self.process.stdin,
            flush=True,
        )

    def ask(self, method: str, params: Json) -> Json:
        self.sent += 1
        self.send({"id": self.sent, "method": method, "params": params})
        assert self.process.stdout
        answers = map(json.loads, self.process.stdout)
        result: Json = next(each for each in answers if each.get("id") == self.sent)[
            "result"
        ]
        return result

    def call(self, tool: str, arguments: Json) -> str:
        result = self.ask("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return "\n".join(part["text"] for part in result["content"])

    def close(self) -> None:
        self.process.communicate(timeout=30)


def tokens(copydesk: str, home: Path, tools: list[Json], text: str = "") -> int:
    """The size of a request that holds these, by `copydesk audit`."""
    listed = [
        {
            "name": it["name"],
            "description": it["description"],
            "parameters": it["inputSchema"],
        }
        for it in tools
    ]
    request = home / "request.json"
    request.write_text(
        json.dumps(
            {
                "model": "m",
                "tools": listed,
                "messages": [{"role": "user", "content": text}],
            }
        )
    )
    audit = subprocess.run(
        [copydesk, "audit", "--json", request], capture_output=True, check=True
    )
    return int(json.loads(audit.stdout)["peak_context"])


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mcp_json", type=Path)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--call", nargs=2, metavar=("SERVER", "TOOL"), required=True)
    parser.add_argument("--copydesk", default="target/release/copydesk")
    parser.add_argument("--compressor", default="mcp-compressor")
    options = parser.parse_args()
    tasks = [
        json.loads(line)
        for line in options.tasks.read_text(encoding="utf-8").splitlines()
    ]
    with tempfile.TemporaryDirectory() as folder:
        compare(
            options,
            tasks,
            Path(shutil.copy(options.mcp_json, Path(folder) / "mcp.json")),
        )


def compare(options: argparse.Namespace, tasks: list[Json], config: Path) -> None:
    server, tool = options.call
    url = json.loads(config.read_text(encoding="utf-8"))["mcpServers"][server]["url"]
    body = json.dumps(
        {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": tool, "arguments": {}},
        }
    )
    direct = urllib.request.Request(
        url, body.encode(), {"Content-Type": "application/json"}
    )
    compressor = [options.compressor, "--config", str(config), "--compression"]
    invoke = (f"{server}_invoke_tool", {"tool_name": tool, "tool_input": {}})
    rows: list[tuple[str, list[str], tuple[str, Json]]] = [
        ("serve mcp.json", [options.copydesk, "serve", "mcp.json"], (tool, {})),
        (
            "+search+offload",
            [options.copydesk, "serve", "mcp.json+search+offload"],
            ("call_tool", {"name": tool}),
        ),
        ("mcp-compressor medium", [*compressor, "medium"], invoke),
        ("mcp-compressor max", [*compressor, "max"], invoke),
    ]
    print(
        "| | Tools | Tokens listed | Needed tools shown | Tokens of searches a task | Search | Start | Added to a call |"
    )
    for name, command, call in rows:
        client = Client(command, config.parent)
        listed = json.dumps(client.tools, ensure_ascii=False)
        shown, results, search_times = [], [], [0.0]
        for task in tasks:
            names = listed
            for query in task["queries"] if call[0] == "call_tool" else []:
                began = time.perf_counter()
                results.append(client.call("search_tools", {"query": query}))
                search_times.append((time.perf_counter() - began) * 1000)
                names += "".join(
                    f'"{json.loads(line)["name"]}"'
                    for line in results[-1].splitlines()
                    if line[0] == "{"
                )
            # A name may have its server's in front.
            shown.append(
                statistics.mean(
                    any(need + end in names for end in '"(<') for need in task["needed"]
                )
            )

        def through(client: Client = client, call: tuple[str, Json] = call) -> str:
            return client.call(*call)

        added = [
            milliseconds(through)
            - milliseconds(lambda: urllib.request.urlopen(direct).read())
            for _ in range(CALLS)
        ]
        client.close()
        searched = tokens(
            options.copydesk, config.parent, [], "\n".join(results)
        ) // len(tasks)
        print(
            f"| {name} | {len(client.tools)} | {tokens(options.copydesk, config.parent, client.tools):,} "
            f"| {statistics.mean(shown):.0%} | {searched:,} | {statistics.median(search_times):.0f} ms "
            f"| {client.start:.1f} s | {statistics.median(added):.1f} ms |",
            flush=True,
        )


if __name__ == "__main__":
    main()
