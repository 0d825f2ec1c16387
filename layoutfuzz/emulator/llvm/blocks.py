"""Orders a function's blocks so that the core, which runs the lowest program counter first, brings lanes back together.

A block comes after all that can reach it within one trip of a loop, and a loop's exits come after its whole body.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

Graph = Mapping[str, Sequence[str]]  # each block's successors, the entry first


def convergent_order(graph: Graph) -> list[str]:
    """Leaves out blocks that nothing reaches."""
    depths = _loop_depths(graph, _reverse_postorder(graph))
    # What the search visits first ends up last.
    return _reverse_postorder({block: sorted(after, key=depths.__getitem__) for block, after in graph.items()})


def _reverse_postorder(graph: Graph) -> list[str]:
    entry = next(iter(graph))
    finished, seen, path = [], {entry}, [(entry, iter(graph[entry]))]
    while path:
        block, successors = path[-1]
        if (successor := next((each for each in successors if each not in seen), None)) is None:
            finished.append(block)
            path.pop()
        else:
            seen.add(successor)
            path.append((successor, iter(graph[successor])))
    return finished[::-1]


def _loop_depths(graph: Graph, order: list[str]) -> Counter[str]:
    place, predecessors = {block: index for index, block in enumerate(order)}, defaultdict(list)
    for block in order:
        for successor in graph[block]:
            predecessors[successor].append(block)
    depths: Counter[str] = Counter()
    for header in order:
        if pending := [latch for latch in predecessors[header] if place[latch] >= place[header]]:
            body = {header}
            while pending:
                if (block := pending.pop()) not in body:
                    body.add(block)
                    pending += predecessors[block]
            depths.update(body)
    return depths
