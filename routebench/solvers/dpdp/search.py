"""The beam search over dynamic-programming states. It knows no problem, only `Rules`.

A state is a visited set, a current node, a cost and a resource. Each step extends every state
by one node, drops the extensions that are dominated, and keeps the best of the rest by score.
States with the same visited set form a group and lie together, so dominance is local to a group.

The kernels share one file because numba's cache misses edits to a callee in another.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

LANES = 64  # score rows are padded to a multiple of this

# Scores are fixed-point, so that they do not depend on the order of summation. No real score
# exceeds SCORE_RANGE in size; a gain of -CLOSED or a loss of CLOSED rules a move out.
SCORE_RANGE = 1 << 27
CLOSED = 1 << 29
_NO_BOUND = -(1 << 28)

_RIVAL_LANES = 16
_SAMPLE_STRIDE = 24
_HISTOGRAM_BINS = 2048

_STATE = np.dtype(
    [
        ("cost", np.float64),
        ("resource", np.float64),
        ("score", np.int32),
        ("parent", np.int32),  # position in the previous beam
        ("group", np.int32),  # the parent's group, until regrouping
        ("node", np.uint16),
        ("refill", np.bool_),  # reached via the depot
    ],
    align=True,
)
_STEP = np.dtype([("parent", np.int32), ("node", np.uint16), ("refill", np.bool_)])


class Rules(NamedTuple):
    """A problem as the search sees it. Node 0 is the start and the end.

    Moving from i to j turns the resource r into `max(r + use_into[j, i], floor[j])`, which may
    not exceed `ceiling[j]`. It is the load for CVRP, the time for TSPTW and zero for TSP.
    """

    gain: np.ndarray  # int32 (nodes, padded): the heat of moving from i to j
    refill_gain: np.ndarray  # int32 (nodes, padded): the same via the depot
    first_loss: np.ndarray  # int32 (padded,): the potential lost by visiting j first
    loss_drop: np.ndarray  # int32 (nodes, padded): how much visiting i lowers the loss of j
    cost_into: np.ndarray  # float64 (nodes, nodes), [j, i]; infinite for a move not tried
    use_into: np.ndarray  # float64 (nodes, nodes), [j, i]
    floor: np.ndarray  # float64 (nodes,)
    ceiling: np.ndarray  # float64 (nodes,)
    refills: bool  # whether a move may pass the depot, which resets the resource


# LLVM does not find a compare-to-mask in a plain loop, so these two spell it out. Their vectors
# are generic, and become whatever instructions the processor has.


@intrinsic
def _above(_: Any, gains: Any, row: Any, losses: Any, group: Any, first: Any, need: Any) -> Any:
    """Bit k says whether `gains[row, first + k] - losses[group, first + k] > need`, k < LANES."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gains, losses = (
            _load_lanes(context, builder, signature.args[k], arguments[k], index, LANES)
            for k, index in ((0, arguments[1::3]), (2, arguments[3:5]))
        )
        needs = _splat(builder, arguments[5], LANES)
        above = builder.icmp_signed(">", builder.sub(gains, losses), needs)
        return builder.bitcast(above, ir.IntType(LANES))

    signature = types.uint64(gains, types.int64, losses, types.int64, types.int64, types.int32)
    return signature, generate


@intrinsic
def _at_most(_: Any, values: Any, first: Any, limit: Any) -> Any:
    """Bit k says whether `values[first + k] <= limit`, k < _RIVAL_LANES."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first, limit = arguments
        lanes = _load_lanes(context, builder, signature.args[0], array, [first], _RIVAL_LANES)
        at_most = builder.fcmp_ordered("<=", lanes, _splat(builder, limit, _RIVAL_LANES))
        return builder.zext(builder.bitcast(at_most, ir.IntType(_RIVAL_LANES)), ir.IntType(64))

    return types.uint64(values, types.int64, types.float64), generate


def _load_lanes(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    proxy = context.make_array(kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, kind, proxy, index)
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    single = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, empty, ir.VectorType(ir.IntType(32), lanes)([0] * lanes))


@njit(cache=True)
def _keep_best(states: np.ndarray, count: int, keep: int) -> int:
    """Moves the `keep` best of the first `count` states to the front; returns the worst's score.

    The order stays, and of equal scores the earlier wins. Histograms narrow down the cutoff,
    which takes a fraction of the time of sorting.
    """
    low, high = SCORE_RANGE, -SCORE_RANGE
    for k in range(count):
        low, high = min(low, states[k].score), max(high, states[k].score)
    histogram = np.empty(_HISTOGRAM_BINS, np.int32)
    wanted = keep  # how many are still to come from [low, high]
    while low < high:
        shift = 0
        while (high - low) >> shift >= _HISTOGRAM_BINS:
            shift += 1
        histogram[:] = 0
        for k in range(count):
            score = states[k].score
            if low <= score <= high:
                histogram[(score - low) >> shift] += 1
        top = (high - low) >> shift
        while histogram[top] < wanted:
            wanted -= histogram[top]
            top -= 1
        low, high = low + (top << shift), min(high, low + ((top + 1) << shift) - 1)
    kept = 0
    for k in range(count):
        score = states[k].score
        states[kept] = states[k]
        kept += score > low
        if score == low and wanted > 0:
            kept += 1
            wanted -= 1
    return low


@njit(cache=True, inline="always")
def _is_dominated(
    costs: np.ndarray, resources: np.ndarray, scores: np.ndarray, size: int, member: int
) -> bool:
    """Whether another of the first `size` is as good in cost and resource.

    Ties are common, as reordering finished routes changes neither. The best score wins them.
    """
    cost, resource, score = costs[member], resources[member], scores[member]
    for first in range(0, size, _RIVAL_LANES):
        rivals = _at_most(costs, first, cost) & _at_most(resources, first, resource)
        while rivals:
            rival = first + np.int64(trailing_zeros(rivals))
            rivals &= rivals - np.uint64(1)
            wins_tie = scores[rival] + (rival < member) > score
            if (costs[rival] < cost) | (resources[rival] < resource) | wins_tie:
                return True
    return False


@njit(cache=True)
def _expand(
    rules: Rules,
    beam: np.ndarray,
    starts: np.ndarray,
    losses: np.ndarray,
    refills: bool,
    stride: int,
    bound: int,
    keep: int,
    out: np.ndarray,
) -> tuple[int, int]:
    """Writes to `out` the `keep` best undominated extensions that score above `bound`.

    Only every `stride`th group is extended. Returns their count and the score to beat.
    """
    gain, refill_gain, _, _, cost_into, use_into, floor, ceiling, _ = rules
    # For one group and one next node: each member's cost, resource and score on arrival.
    costs, resources = np.empty(starts[-1] + _RIVAL_LANES), np.empty(starts[-1] + _RIVAL_LANES)
    scores, hopefuls = np.empty(starts[-1], np.int32), np.empty(starts[-1] + 1, np.uint32)
    count = 0
    for group in range(0, len(starts) - 1, stride):
        begin = np.uint32(starts[group])
        size = np.uint32(starts[group + 1] - begin)
        for lane in range(_RIVAL_LANES):
            costs[size + lane] = np.inf
        # Only the member that reaches the depot most cheaply needs to move via the depot.
        cheapest: Any = begin
        depot_cost = np.inf
        for parent in range(begin, begin + size if refills else begin):
            cost = beam[parent].cost + cost_into[0, beam[parent].node]
            wins_tie = (cost == depot_cost) & (beam[parent].score > beam[cheapest].score)
            cheapest = parent if (cost < depot_cost) | wins_tie else cheapest
            depot_cost = min(cost, depot_cost)

        for first in range(0, len(floor), LANES):
            targets = np.uint64(0)
            for parent in range(begin, begin + size):
                need = max(bound - beam[parent].score, _NO_BOUND)
                targets |= _above(gain, beam[parent].node, losses, group, first, need)
            while targets:
                node = np.uint32(first + np.int64(trailing_zeros(targets)))
                targets &= targets - np.uint64(1)
                loss, earliest, latest = losses[group, node], floor[node], ceiling[node]
                # A direct move that costs as much as going via the depot gains nothing.
                detour_cost = depot_cost + cost_into[node, 0]
                found = np.uint32(0)
                for member in range(size):
                    state = beam[begin + member]
                    costs[member] = cost = state.cost + cost_into[node, state.node]
                    resource = max(state.resource + use_into[node, state.node], earliest)
                    resources[member] = resource
                    scores[member] = score = state.score + gain[state.node, node] - loss
                    hopefuls[found] = member
                    found += np.uint32(
                        (score > bound) & (resource <= latest) & (cost < detour_cost)
                    )
                for k in range(found):
                    member = hopefuls[k]
                    child = out[count]
                    child.cost, child.resource = costs[member], resources[member]
                    child.score = scores[member]
                    child.parent, child.group = begin + member, group
                    child.node, child.refill = node, False
                    count += not _is_dominated(costs, resources, scores, size, member)
                if count > 2 * keep:
                    bound, count = _keep_best(out, count, keep), keep

            if not refills:
                continue
            state = beam[cheapest]
            need = max(bound - state.score, _NO_BOUND)
            targets = _above(refill_gain, state.node, losses, group, first, need)
            while targets:
                node = np.uint32(first + np.int64(trailing_zeros(targets)))
                targets &= targets - np.uint64(1)
                child = out[count]
                child.cost = depot_cost + cost_into[node, 0]
                child.resource = max(use_into[node, 0], floor[node])
                child.score = state.score + refill_gain[state.node, node] - losses[group, node]
                child.parent, child.group, child.node, child.refill = cheapest, group, node, True
                count += 1
            if count > 2 * keep:
                bound, count = _keep_best(out, count, keep), keep
    if count >= keep:
        return keep, _keep_best(out, count, keep)
    return count, bound


@njit(cache=True)
def _best_extensions(
    rules: Rules,
    beam: np.ndarray,
    starts: np.ndarray,
    losses: np.ndarray,
    refills: bool,
    width: int,
    out: np.ndarray,
) -> int:
    """Writes the `width` best extensions to `out` and returns their count.

    A sample of the groups gives a score that a few more than `width` extensions should beat, so
    that most are never looked at. A guess that proves too high costs time, never an extension.
    """
    bound = np.int64(_NO_BOUND)
    for margin in (1.25, 2.5):
        if len(starts) < 8 * _SAMPLE_STRIDE:
            break
        share = min(width, int(margin * width / _SAMPLE_STRIDE) + 8)
        stride = np.int64(_SAMPLE_STRIDE)
        _, guess = _expand(rules, beam, starts, losses, refills, stride, bound, share, out)
        count, _ = _expand(rules, beam, starts, losses, refills, np.int64(1), guess, width, out)
        if count == width or guess == bound:
            return count
    return _expand(rules, beam, starts, losses, refills, np.int64(1), bound, width, out)[0]


@njit(cache=True)
def _regroup(
    children: np.ndarray,
    hashes: np.ndarray,
    node_hashes: np.ndarray,
    losses: np.ndarray,
    loss_drop: np.ndarray,
    new_losses: np.ndarray,
    beam: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Writes `children` to `beam` by visited set, and each set's losses to `new_losses`.

    Returns where each group starts, and its hash. A set's hash is the xor of its nodes' random
    64-bit words; two sets among a million collide about once in 4e7 steps.
    """
    count = len(children)
    mask = 1
    while mask < 4 * count:
        mask = 2 * mask + 1
    table = np.zeros(mask + 1, np.int32)  # open addressing; holds a group's number plus one
    new_hashes = np.empty(count, np.int64)
    starts = np.zeros(count + 2, np.int32)
    groups = 0
    for k in range(count):
        child = children[k]
        old, node = child.group, child.node
        key = hashes[old] ^ node_hashes[node]
        slot = key & mask
        while table[slot] and new_hashes[table[slot] - 1] != key:
            slot = (slot + 1) & mask
        if not table[slot]:
            for j in range(losses.shape[1]):
                new_losses[groups, j] = losses[old, j] - loss_drop[node, j]
            new_hashes[groups] = key
            groups += 1
            table[slot] = groups
        child.group = table[slot] - 1
        starts[child.group + 2] += 1
    for group in range(groups):
        starts[group + 2] += starts[group + 1]
    for k in range(count):  # a counting sort, which leaves each start one place to the left
        group = children[k].group
        beam[starts[group + 1]] = children[k]
        starts[group + 1] += 1
    return starts[: groups + 1], new_hashes


@njit(cache=True)
def _record_steps(beam: np.ndarray) -> np.ndarray:
    steps = np.empty(len(beam), _STEP)
    for k in range(len(beam)):
        steps[k].parent, steps[k].node = beam[k].parent, beam[k].node
        steps[k].refill = beam[k].refill
    return steps


def beam_search(rules: Rules, width: int) -> list[int] | None:
    """The cheapest walk found, without its start and end, with a 0 for each refill.

    Returns None if the beam dies out, which cannot happen where refills are allowed.
    """
    nodes = len(rules.floor)
    node_hashes = np.random.default_rng(0).integers(0, 2**63, nodes)
    beam, children = np.zeros(1, _STATE), np.empty(0, _STATE)
    starts, hashes = np.array([0, 1], np.int32), np.zeros(1, np.int64)
    losses = rules.first_loss[None].copy()
    spare_losses = np.empty_like(losses)
    history, count = [], 1
    for step in range(nodes - 1):
        # Buffers grow with the beam, so a width that is never reached costs nothing.
        children = _with_room(children, 2 * min(width, count * nodes) + count + LANES)
        refills = rules.refills and step > 0
        count = _best_extensions(rules, beam, starts, losses, refills, width, children)
        if count == 0:
            return None
        beam, spare_losses = _with_room(beam, count), _with_room(spare_losses, count)
        starts, hashes = _regroup(
            children[:count], hashes, node_hashes, losses, rules.loss_drop, spare_losses, beam
        )
        losses, spare_losses = spare_losses, losses
        history.append(_record_steps(beam[:count]))
    return _backtrack(rules, beam[:count], history)


def _with_room(buffer: np.ndarray, rows: int) -> np.ndarray:
    return buffer if len(buffer) >= rows else np.empty((rows, *buffer.shape[1:]), buffer.dtype)


def _backtrack(rules: Rules, beam: np.ndarray, history: list[np.ndarray]) -> list[int] | None:
    totals = beam["cost"] + rules.cost_into[0, beam["node"]]
    totals[beam["resource"] + rules.use_into[0, beam["node"]] > rules.ceiling[0]] = np.inf
    position = int(totals.argmin())
    if totals[position] == np.inf:
        return None
    walk = []
    for steps in reversed(history):
        position, node, refill = steps[position].item()
        walk += [node, 0] if refill else [node]
    return walk[::-1]
