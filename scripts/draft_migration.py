"""Draft the migration from the newest format version to today's schema.

uv run scripts/draft_migration.py "Add the outbox"
"""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from alembic import command

from gtdesk.store import versions
from gtdesk.store.opening import connect


def main(title: str) -> None:
    number = f"{len(versions.known_versions()) + 1:04}"
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(connect(Path(folder, "draft.db"))) as store,
        store.write_schema() as db,
    ):
        config = versions.alembic_config(db)
        command.upgrade(config, "head")
        script = Path(command.revision(config, title, autogenerate=True, rev_id=number).path)
    lines = script.read_text().splitlines(keepends=True)
    script.write_text("".join(line for line in lines if "# ###" not in line))
    subprocess.run(["ruff", "format", script], check=True)


if __name__ == "__main__":
    main(sys.argv[1])
