"""Installs each file of a release as a student would, and makes a paper with it.

Each runs outside the checkout, with nothing on the PATH and no model to download.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

BINARY = "copydesk.exe" if sys.platform == "win32" else "copydesk"
MODEL_FOLDER = "all-MiniLM-L6-v2"
LOCAL_MODEL_FOLDER = "SmolLM3-3B"
MAX_DOWNLOAD_BYTES = 30_000_000


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise SystemExit(f"The release fails its check: {problem}")


def run(binary: Path, home: Path, *arguments: str) -> str:
    # A port that is bound and never listens refuses every connection.
    with socket.socket() as no_hub:
        no_hub.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{no_hub.getsockname()[1]}"
        variables = {
            "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),
            "PATH": "",
            "HOME": str(home),
            "COPYDESK_HOME": str(home),
            "COPYDESK_EMBED_URL": hub,
            "COPYDESK_LOCAL_URL": hub,
        }
        command = [str(binary), *arguments]
        return subprocess.check_output(
            command, cwd=home, env=variables, encoding="utf-8"
        )


def main_job(binary: Path, home: Path) -> None:
    paper = json.loads(run(binary, home, "brief", "--wire", "sample", "--json"))
    page = Path(paper["html"]).read_text(encoding="utf-8")
    require(len(paper["stories"]) >= 5 and "</html>" in page, "no whole paper")
    runs = json.loads(run(binary, home, "compare", "--json"))["runs"]
    basic, smart, _ = (one["peak_context"] for one in runs)
    require(0 < smart < basic, "the sessions do not compare as they should")


def installed(file: Path, home: Path) -> Path:
    """The binary, once the file is installed in `home`."""
    if file.suffix != ".whl":
        shutil.unpack_archive(file, home)
        return home / "copydesk" / BINARY
    folders = {"UV_TOOL_DIR": str(home / "tools"), "UV_TOOL_BIN_DIR": str(home / "bin")}
    command = [os.environ.get("UV", "uv"), "tool", "install", "--offline", str(file)]
    subprocess.run(command, cwd=home, env=os.environ | folders, check=True)
    return home / "bin" / BINARY


def release(wheel: Path, archive: Path, kit: Path) -> None:
    for file in [wheel, archive, kit]:
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch)
            binary = installed(file, home)
            main_job(binary, home)
            if file == kit:
                report = json.loads(run(binary, home, "doctor", "--json"))
                found = next(
                    it for it in report["checks"] if it["check"] == "embedding"
                )
                beside = str(Path(binary.parent.name, MODEL_FOLDER))
                require(found["detail"].endswith(beside), found["detail"])
                if (binary.parent / LOCAL_MODEL_FOLDER).exists():
                    readme = str(binary.parent / "README.md")
                    run(binary, home, "read", "--summary", "--model", "local", readme)
            else:
                small = file.stat().st_size <= MAX_DOWNLOAD_BYTES
                require(small, f"{file.name} is over {MAX_DOWNLOAD_BYTES:,} bytes")
