import ast
from collections import Counter
from pathlib import Path

import gtdesk


def test_a_search_for_a_class_name_finds_one_class():
    modules = Path(gtdesk.__file__).parent.rglob("*.py")
    counts = Counter(
        node.name
        for module in modules
        for node in ast.parse(module.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef)
    )

    repeated = sorted(name for name, count in counts.items() if count > 1)

    assert counts["Desk"] == 1
    assert len(repeated) <= 10, repeated
