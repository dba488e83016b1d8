"""What keeps the code easy to find one's way in."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
TREES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in SOURCE.rglob("*.py")
}


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def test_no_folder_has_more_than_15_entries():
    """The three files that Python wants at the top of a package are not counted."""
    required = {SOURCE / "burnish" / name for name in ("__init__.py", "__main__.py", "py.typed")}
    entries = Counter(
        path.parent for path in set(SOURCE.rglob("*")) - required if "__pycache__" not in path.parts
    )
    assert {str(folder): count for folder, count in entries.items() if count > 15} == {}


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in nodes(tree, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_import_circle():
    imports = {module: set() for module in TREES}
    for module, tree in TREES.items():
        for node in nodes(tree, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                imports[module].add(inner if inner in TREES else node.module)
    assert set(TopologicalSorter(imports).static_order()) >= set(TREES)


def test_only_one_file_reads_the_setting_paper():
    """A benchmark may ask whether a method has a paper."""
    readers = {
        module
        for module, tree in TREES.items()
        for node in nodes(tree, ast.Attribute)
        if node.attr == "paper" and not module.startswith("burnish.bench")
    }
    assert readers == {"burnish.run.choose"}
