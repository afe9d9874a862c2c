"""Packs PyInstaller's folder as a Debian package, and prints the file's path. Needs dpkg.

uv run python -m scripts.build_deb dist/gtdesk
"""

import argparse
import platform
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
HOME = Path("opt/gtdesk")
ONLY_FOR_TESTS = {"xvfb", "xauth", "xdotool"}
SHARED_FILES = {
    "resources/gtdesk.desktop": "applications/gtdesk.desktop",
    "resources/icons/gtdesk.svg": "icons/hicolor/scalable/apps/gtdesk.svg",
    "LICENSE": "doc/gtdesk/copyright",
    "NOTICE.md": "doc/gtdesk/NOTICE.md",
}


def build(folder: Path) -> Path:
    """The package lies beside `folder`."""
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    package = folder.with_name(f"gtdesk_{PROJECT['version']}_{architecture}.deb")
    with tempfile.TemporaryDirectory(prefix="gtdesk-deb-") as temporary:
        tree = Path(temporary)
        lay_out(folder, tree)
        description = control(architecture, kilobytes_in(tree))
        (tree / "DEBIAN").mkdir()
        (tree / "DEBIAN" / "control").write_text(description, encoding="utf-8")
        subprocess.run(["chmod", "-R", "u=rwX,go=rX", tree], check=True)
        pack = ["dpkg-deb", "--root-owner-group", "-Zxz", "-z2", "--build", tree, package]
        subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    return package


def lay_out(folder: Path, tree: Path) -> None:
    shutil.copytree(folder, tree / HOME, symlinks=True)
    (tree / "usr/bin").mkdir(parents=True)
    (tree / "usr/bin/gtdesk").symlink_to("/" / HOME / "gtdesk")
    for source, place in SHARED_FILES.items():
        target = tree / "usr/share" / place
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / source, target)


def kilobytes_in(tree: Path) -> int:
    return sum(path.lstat().st_size for path in tree.rglob("*")) // 1024


def control(architecture: str, kilobytes: int) -> str:
    for_qt = set((ROOT / ".ci" / "window-packages.txt").read_text().split()) - ONLY_FOR_TESTS
    # The folder holds libraries of this machine, which need a glibc as new as its own.
    needed = [f"libc6 (>= {platform.libc_ver()[1]})", "ca-certificates", *sorted(for_qt)]
    return f"""\
Package: gtdesk
Version: {PROJECT["version"]}
Architecture: {architecture}
Maintainer: The GT Desk contributors
Section: misc
Priority: optional
Installed-Size: {kilobytes}
Depends: {", ".join(needed)}
Recommends: libnotify-bin
Suggests: gnome-keyring
Description: {PROJECT["description"]}
 GT Desk shows what ran, what failed and why, and which holdings of the
 portfolio tracker Grafioschtrader deviate from its transactions.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    if not (folder / "gtdesk").is_file():
        parser.error(f"{folder} holds no program named gtdesk")
    print(build(folder))


if __name__ == "__main__":
    main()
