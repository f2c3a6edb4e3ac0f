"""No modules import each other in a circle, even inside a function or for annotations."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_one_order():
    graph = grimp.build_graph("didascalia", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len([*TopologicalSorter(imports).static_order()]) > 100  # it raises on a circle
