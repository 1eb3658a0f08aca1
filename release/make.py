"""Makes the release for this machine in dist/, and tries it: `uv run release/make.py`.

maturin builds the wheel. The archive and the class kit hold that wheel's binary.
With `--local`, the kit also holds the local language model.
"""

# /// script
# requires-python = ">=3.10"
# dependencies = ["maturin==1.17.1", "ziglang==0.15.2; sys_platform == 'linux'"]
# ///

import argparse
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import check

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
SYSTEM = {"linux": "linux", "darwin": "macos", "win32": "windows"}[sys.platform]
# The name under which each shell looks for its file.
COMPLETIONS = {
    "bash": "copydesk.bash",
    "zsh": "_copydesk",
    "fish": "copydesk.fish",
    "powershell": "_copydesk.ps1",
}


def build_wheel() -> Path:
    command = ["maturin", "build", "--out", str(DIST)]
    variables = dict(os.environ)
    if SYSTEM == "linux":
        # zig links against glibc 2.17, whichever one this machine has.
        command += ["--zig", "--compatibility", "manylinux2014"]
    if SYSTEM == "windows":
        # Students then need no Visual C++ runtime, and whoever builds needs no assembler.
        variables["RUSTFLAGS"] = "-C target-feature=+crt-static"
        variables["AWS_LC_SYS_PREBUILT_NASM"] = "1"
    subprocess.run(command, cwd=ROOT, env=variables, check=True)
    return next(DIST.glob("*.whl"))


def fill(folder: Path, wheel: Path) -> None:
    """Adds the binary, its completions, the manual and the files that users copy."""
    (folder / "completions").mkdir(parents=True)
    binary = folder / check.BINARY
    with zipfile.ZipFile(wheel) as files:
        name = next(name for name in files.namelist() if ".data/scripts/" in name)
        binary.write_bytes(files.read(name))
    binary.chmod(0o755)
    for shell, file in COMPLETIONS.items():
        script = subprocess.check_output([binary, "completions", shell])
        (folder / "completions" / file).write_bytes(script)
    for name in ["README.md", "LICENSE"]:
        shutil.copy(ROOT / name, folder)
    for name in ["docs", "sessions", "templates"]:
        shutil.copytree(ROOT / name, folder / name)


def add_model(folder: Path, home: Path) -> None:
    """The binary downloads the model itself, and checks it against its checksums."""
    model = folder / check.MODEL_FOLDER
    variables = {"COPYDESK_HOME": str(home), "COPYDESK_EMBED_DIR": str(model)}
    command = [str(folder / check.BINARY), "--model", "builtin", "compare"]
    subprocess.run(command, cwd=home, env=os.environ | variables, check=True)
    for note in model.glob(".*"):
        note.unlink()
    shutil.copy(ROOT / "release" / "model-license.txt", model / "LICENSE")


def add_local_model(folder: Path, home: Path) -> None:
    """The binary downloads this one too, when it is asked to summarise with it."""
    model = folder / check.LOCAL_MODEL_FOLDER
    variables = {"COPYDESK_HOME": str(home), "COPYDESK_LOCAL_DIR": str(model)}
    command = [str(folder / check.BINARY), "read", "--summary", "--model", "local"]
    command.append(str(folder / "README.md"))
    subprocess.run(command, cwd=home, env=os.environ | variables, check=True)
    (model / ".lock").unlink(missing_ok=True)
    apache = (ROOT / "release" / "model-license.txt").read_text().split("\n\n", 1)[1]
    credit = (
        "SmolLM3-3B is the work of Hugging Face. This file is a quantised copy of\n"
        "https://huggingface.co/HuggingFaceTB/SmolLM3-3B, under the licence below."
    )
    (model / "LICENSE").write_text(f"{credit}\n\n{apache}")


def pack(folder: Path, name: str) -> Path:
    kind = "zip" if SYSTEM == "windows" else "gztar"
    return Path(shutil.make_archive(str(DIST / name), kind, folder.parent, folder.name))


def write_checksum(file: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    Path(f"{file}.sha256").write_text(f"{digest}  {file.name}\n", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--local", action="store_true")
    with_local_model = parser.parse_args().local
    for earlier in DIST.glob("copydesk-*"):
        earlier.unlink()
    wheel = build_wheel()
    suffix = f"{wheel.name.split('-')[1]}-{SYSTEM}-{platform.machine().lower()}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "copydesk"
        fill(folder, wheel)
        archive = pack(folder, f"copydesk-{suffix}")
        add_model(folder, Path(scratch))
        if with_local_model:
            add_local_model(folder, Path(scratch))
        kit = pack(folder, f"copydesk-kit-{suffix}")
    check.release(wheel, archive, kit)
    for file in [wheel, archive, kit]:
        write_checksum(file)
        print(f"{file.stat().st_size / 1e6:6.1f} MB  {file.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
