"""Build hook: compiles forms and translations into gtdesk/generated/ and copies the resources.

The docs go among them, as the manual that the window shows.
The output varies with the Qt version, so it is built at install time and never committed.
"""

import shutil
import subprocess
from importlib.metadata import files
from pathlib import Path
from typing import Any

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        generated = root / "gtdesk" / "generated"
        shutil.rmtree(generated, ignore_errors=True)
        shutil.copytree(root / "resources", generated / "resources")
        manual = generated / "resources" / "manual"
        shutil.copytree(root / "docs", manual / "docs")
        for name in ("README.md", "CHANGELOG.md", "NOTICE.md", "LICENSE"):
            shutil.copy(root / name, manual)
        for file in files("qtawesome") or ():
            if file.name.startswith("materialdesignicons6"):  # the font, and its glyphs' names
                shutil.copy(file.locate(), generated / "resources/icons" / f"material{file.suffix}")
        (generated / "__init__.py").touch()
        for form in (root / "ui").glob("*.ui"):
            subprocess.run(["pyside6-uic", form, "-o", generated / f"{form.stem}.py"], check=True)
        for catalogue in (generated / "resources" / "translations").glob("*.po"):
            compile_catalogue(catalogue)
        build_data["artifacts"].append("gtdesk/generated/")


def compile_catalogue(source: Path) -> None:
    with source.open("rb") as text, source.with_suffix(".mo").open("wb") as binary:
        write_mo(binary, read_po(text))
    source.unlink()
