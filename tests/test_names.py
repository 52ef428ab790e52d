import ast
import pkgutil
from collections import defaultdict

import clusterbench
from tests.lab import ROOT


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for path in ROOT.glob("clusterbench/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert "UsageError" in places
    assert {name: found for name, found in places.items() if len(found) > 1} == {}


def test_no_module_hides_a_public_name():
    modules = {module.name for module in pkgutil.iter_modules(clusterbench.__path__)}
    assert "steps" in modules and modules.isdisjoint(clusterbench.__all__)
