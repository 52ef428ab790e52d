from itertools import combinations

from clusterbench.node.format.plan import Task
from clusterbench.node.worker.pair_queue import PairQueue


def queue_of(held, planned):
    queue = PairQueue(held)
    for pair in map(",".join, combinations(planned, 2)):
        queue.add(Task(pair, "pairs", "", None, pair))
    return queue


def drained(queue):
    taken = []
    while together := list(iter(queue.take, None)):
        assert len({node for task in together for node in task.nodes}) == 2 * len(together)
        taken += together
        for task in together:
            queue.release(task)
    return sorted(task.name for task in taken)


def test_a_pair_that_never_ends_holds_up_only_its_own_nodes():
    queue = queue_of("abcde", "abcde")
    hanging = queue.take()
    assert drained(queue) == ["c,d", "c,e", "d,e"]
    queue.release(hanging)
    assert drained(queue) == ["a,c", "a,d", "a,e", "b,c", "b,d", "b,e"]


def test_the_pairs_of_a_node_that_is_lacking_or_lost_are_passed_over():
    queue = queue_of("abcd", "abcde")
    queue.lose("a")
    assert drained(queue) == ["b,c", "b,d", "c,d"]
