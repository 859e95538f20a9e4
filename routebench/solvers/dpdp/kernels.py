"""The compiled steps of the beam search. They know no problem, only `Rules`.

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
NO_BOUND = -(1 << 28)

_RIVAL_LANES = 16
_HISTOGRAM_BINS = 2048

STATE = np.dtype(
    [
        ("cost", np.float64),
        ("resource", np.float64),
        ("score", np.int32),
        ("parent", np.uint32),  # position in the previous beam
        ("group", np.uint32),  # the parent's
        ("node", np.uint16),
        ("refill", np.bool_),  # reached via the depot
    ],
    align=True,
)
# The cost is infinite for a move that is not tried.
MOVE = np.dtype([("cost", np.float64), ("use", np.float64), ("gain", np.int32)], align=True)
STEP = np.dtype([("parent", np.uint32), ("node", np.uint16), ("refill", np.bool_)])


class Rules(NamedTuple):
    """A problem as the search sees it. Node 0 is the start and the end.

    Moving from i to j turns the resource r into `max(r + use, floor[j])`, which may
    not exceed `ceiling[j]`. It is the load for CVRP, the time for TSPTW and zero for TSP.
    """

    gain: np.ndarray  # int32 (nodes, padded): the score of moving from i to j
    refill_gain: np.ndarray  # int32 (nodes, padded): the same via the depot
    first_loss: np.ndarray  # int32 (padded,): the potential lost by visiting j first
    loss_drop: np.ndarray  # int32 (nodes, padded): how much visiting i lowers the loss of j
    room_worth: np.ndarray  # float32 (padded,): the score of having one unit to spare at j
    moves_into: np.ndarray  # MOVE (nodes, nodes), [j, i]: one read gives all of a move
    floor: np.ndarray  # float64 (nodes,)
    ceiling: np.ndarray  # float64 (nodes,)
    by_deadline: np.ndarray  # uint64: the customers, most urgent first; empty without deadlines
    latest_before: np.ndarray  # float64 [u, j]: the ceiling of j while u is still to be reached
    capacity: float  # what is to spare is this less the resource
    refills: bool  # whether a move may pass the depot, which resets the resource
    merges: bool  # whether states of one visited set form a group; if not, none is dominated
    inherits: bool  # whether a state takes over the higher score of one that it dominates


# LLVM does not find a compare-to-mask in a plain loop, so these two spell it out. Their vectors
# are generic, and become whatever instructions the processor has.


@intrinsic
def _above(
    _: Any,
    gains: Any,
    row: Any,
    losses: Any,
    group: Any,
    worth: Any,
    room: Any,
    first: Any,
    need: Any,
) -> Any:
    """Bit k, below LANES, says whether this exceeds `need` for the node j = first + k:

    gains[row, j] - losses[group, j] + int(worth[j] * room)
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, row, _, group, _, room, first, need = arguments
        gains, losses, worth = (
            _load_lanes(context, builder, signature.args[k], arguments[k], index, LANES)
            for k, index in ((0, [row, first]), (2, [group, first]), (4, [first]))
        )
        spare = builder.fptosi(builder.fmul(worth, _splat(builder, room, LANES)), gains.type)
        scores = builder.add(builder.sub(gains, losses), spare)
        above = builder.icmp_signed(">", scores, _splat(builder, need, LANES))
        return builder.bitcast(above, ir.IntType(LANES))

    index = types.int64
    return types.uint64(
        gains, index, losses, index, worth, types.float32, index, types.int32
    ), generate


@intrinsic
def _beaten(_: Any, costs: Any, resources: Any, scores: Any, first: Any, member: Any) -> Any:
    """Whether one of the _RIVAL_LANES from `first` is as good as `member` in cost and resource.

    Ties are common, as reordering finished routes changes neither. The best score wins them, and
    then the earliest.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *arrays, first, member = arguments

        def rivals_and_own(k: int) -> tuple[Any, Any]:
            place = context, builder, signature.args[k], arrays[k]
            own = builder.extract_element(_load_lanes(*place, [member], 1), ir.IntType(32)(0))
            return _load_lanes(*place, [first], _RIVAL_LANES), _splat(builder, own, _RIVAL_LANES)

        costs, resources, (scores, own_score) = map(rivals_and_own, range(3))
        lanes = scores.type(list(range(_RIVAL_LANES)))
        own_lane = builder.trunc(builder.sub(member, first), ir.IntType(32))
        earlier = builder.icmp_signed("<", lanes, _splat(builder, own_lane, _RIVAL_LANES))
        ranks = builder.add(scores, builder.zext(earlier, scores.type))
        beats = builder.icmp_signed(">", ranks, own_score)
        for pair in (costs, resources):
            beats = builder.or_(beats, builder.fcmp_ordered("<", *pair))
        for pair in (costs, resources):
            beats = builder.and_(beats, builder.fcmp_ordered("<=", *pair))
        mask = builder.bitcast(beats, ir.IntType(_RIVAL_LANES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(costs, resources, scores, types.int64, types.int64), generate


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
def _inherit(
    costs: np.ndarray,
    resources: np.ndarray,
    scores: np.ndarray,
    hopefuls: np.ndarray,
    found: np.uint64,
    size: np.uint64,
) -> None:
    """Otherwise a promising state can be lost to a cheaper one that then misses the beam."""
    for k in range(found):
        cost, resource, score = costs[hopefuls[k]], resources[hopefuls[k]], scores[hopefuls[k]]
        for rival in range(size):
            beats = (costs[rival] <= cost) & (resources[rival] <= resource)
            scores[rival] = max(scores[rival], score) if beats else scores[rival]


@njit(cache=True, nogil=True)
def expand(
    rules: Rules,
    beam: np.ndarray,
    losses: np.ndarray,
    starts: np.ndarray,
    bound: int,
    keep: int,
    out: np.ndarray,
) -> int:
    """Writes to `out` the `keep` best undominated extensions that score above `bound`.

    `starts` gives the groups of one shard. Returns the count of extensions.
    """
    gain, refill_gain, _, _, worth, moves_into, floor, _, by_deadline, latest_before = rules[:10]
    refills = rules.refills and beam[starts[0]].node != 0
    # For one group and one next node: each member's cost, resource and score on arrival.
    members = starts[-1] - starts[0]
    costs, resources = np.empty(members + _RIVAL_LANES), np.empty(members + _RIVAL_LANES)
    scores, hopefuls = np.zeros(members + _RIVAL_LANES, np.int32), np.empty(members + 1, np.uint32)
    rooms, bases = np.empty(members, np.float32), np.empty(members, np.int32)
    count = 0
    for number in range(len(starts) - 1):
        begin, group = np.uint64(starts[number]), np.uint64(starts[0] + number)
        size = np.uint64(starts[number + 1]) - begin
        for lane in range(_RIVAL_LANES):
            costs[size + np.uint64(lane)] = np.inf
        urgent = next_urgent = np.uint64(0)  # the unvisited customers with the earliest deadlines
        for k in range(len(by_deadline)):
            if losses[group, by_deadline[k]] < CLOSED // 2:
                next_urgent = by_deadline[k] if urgent else next_urgent
                urgent = urgent if urgent else by_deadline[k]
                if next_urgent:
                    break
        # Only the member that reaches the depot most cheaply needs to move via the depot.
        cheapest, depot_cost, its_score = np.uint64(0), np.inf, 0
        for member in range(size):
            state = beam[begin + member]
            rooms[member] = room = np.float32(rules.capacity - state.resource)
            bases[member] = state.score - np.int32(worth[state.node] * room)
            cost = state.cost + moves_into[0, state.node].cost
            wins = (cost < depot_cost) | ((cost == depot_cost) & (state.score > its_score))
            cheapest, its_score = (member, state.score) if wins else (cheapest, its_score)
            depot_cost = min(cost, depot_cost)
        depot_cost = depot_cost if refills else np.inf

        for first in range(0, len(floor), LANES):
            targets = np.uint64(0)
            for member in range(size):
                here, need = beam[begin + member].node, max(bound - bases[member], NO_BOUND)
                targets |= _above(gain, here, losses, group, worth, rooms[member], first, need)
            while targets:
                node = np.uint64(first) + trailing_zeros(targets)
                targets &= targets - np.uint64(1)
                loss, earliest, its_worth = losses[group, node], floor[node], worth[node]
                latest = latest_before[next_urgent if node == urgent else urgent, node]
                # A direct move that costs as much as going via the depot gains nothing.
                detour_cost = depot_cost + moves_into[node, 0].cost
                found = np.uint64(0)
                for member in range(size):
                    state = beam[begin + member]
                    move = moves_into[node, state.node]
                    costs[member] = cost = state.cost + move.cost
                    resources[member] = resource = max(state.resource + move.use, earliest)
                    spare = np.int32(its_worth * rooms[member])
                    scores[member] = score = bases[member] + move.gain - loss + spare
                    hopefuls[found] = member
                    found += np.uint64(
                        (score > bound) & (resource <= latest) & (cost < detour_cost)
                    )
                if rules.inherits and found and size > 1:
                    _inherit(costs, resources, scores, hopefuls, found, size)
                    found = np.uint64(0)
                    for member in range(size):
                        hopefuls[found], in_time = member, resources[member] <= latest
                        is_cheap = costs[member] < detour_cost
                        found += np.uint64((scores[member] > bound) & in_time & is_cheap)
                for k in range(found):
                    member = hopefuls[k]
                    child = out[np.uint64(count)]
                    child.cost, child.resource = costs[member], resources[member]
                    child.score = scores[member]
                    child.parent, child.group = begin + member, group
                    child.node, child.refill = node, False
                    is_dominated = _beaten(costs, resources, scores, 0, member)
                    for rivals in range(_RIVAL_LANES, np.int64(size), _RIVAL_LANES):
                        is_dominated |= _beaten(costs, resources, scores, rivals, member)
                    count += not is_dominated
                if count > 2 * keep:
                    bound, count = _keep_best(out, count, keep), keep

            if not refills:
                continue
            here, base = beam[begin + cheapest].node, bases[cheapest]
            need = max(bound - base, NO_BOUND)
            targets = _above(refill_gain, here, losses, group, worth, 0, first, need)
            while targets:
                node = np.uint64(first) + trailing_zeros(targets)
                targets &= targets - np.uint64(1)
                child = out[np.uint64(count)]
                child.cost = depot_cost + moves_into[node, 0].cost
                child.resource = max(moves_into[node, 0].use, floor[node])
                child.score = base + refill_gain[here, node] - losses[group, node]
                child.parent, child.group = begin + cheapest, group
                child.node, child.refill = node, True
                count += 1
            if count > 2 * keep:
                bound, count = _keep_best(out, count, keep), keep
    if count > keep:
        _keep_best(out, count, keep)
    return min(count, keep)


@njit(cache=True, nogil=True)
def deal(
    children: np.ndarray,
    cutoff: int,
    ties: int,
    hashes: np.ndarray,
    node_hashes: np.ndarray,
    shards: int,
    first: int,
    out: np.ndarray,
) -> np.ndarray:
    """Writes the children that go on to `out` from `first`, sorted by the shard of their set.

    They are those above `cutoff`, and the first `ties` at it. Returns where each shard's start.
    """
    homes, starts = np.empty(len(children), np.uint8), np.zeros(shards + 3, np.int64)
    for k in range(len(children)):
        child = children[k]
        stays = child.score > cutoff
        if child.score == cutoff and ties:
            stays, ties = True, ties - 1
        home = ((hashes[child.group] ^ node_hashes[child.node]) >> 48) & (shards - 1)
        homes[k] = home if stays else shards
        starts[homes[k] + 2] += 1
    starts[0] = first
    starts = starts.cumsum()
    for k in range(len(children)):
        out[starts[homes[k] + 1]] = children[k]
        starts[homes[k] + 1] += 1
    return starts[: shards + 1]


@njit(cache=True, nogil=True)
def regroup(
    rules: Rules,
    children: np.ndarray,
    spans: np.ndarray,
    node_hashes: np.ndarray,
    hashes: np.ndarray,
    losses: np.ndarray,
    first: int,
    new_hashes: np.ndarray,
    new_losses: np.ndarray,
    beam: np.ndarray,
    steps: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Makes a shard of the `spans` of `children`: writes them to `beam` by visited set.

    Its states and its groups are both numbered from `first`. Returns where each group starts, and
    the lowest score. A set's hash is the xor of its nodes' random words; two sets among a million
    collide about once in 2e7 steps.
    """
    loss_drop, count, mask = rules.loss_drop, 0, 1
    for span in range(len(spans)):
        count += spans[span, 1] - spans[span, 0]
    while mask < 4 * count:
        mask = 2 * mask + 1
    table = np.zeros(mask + 1, np.uint32)  # open addressing; holds a group's number plus one
    keys, origins = np.empty(count + 1, np.int64), np.empty(count + 1, np.uint32)
    starts = np.zeros(count + 2, np.uint32)
    homes, groups, seen = np.empty(count, np.uint32), np.uint32(0), np.uint32(0)
    for span in range(len(spans)):
        for k in range(np.uint32(spans[span, 0]), np.uint32(spans[span, 1])):
            child = children[k]
            key = hashes[child.group] ^ node_hashes[child.node]
            key = key if rules.merges else node_hashes[0] * (k + 1)
            # Whether a set is new is a coin toss, so no branch depends on it: an empty slot leads
            # to the key itself.
            keys[0], slot = key, np.uint64(key & mask)
            while keys[table[slot]] != key:
                slot = np.uint64((slot + 1) & mask)
            is_new, fresh = table[slot] == 0, groups + np.uint32(1)
            keys[fresh], origins[groups] = key, k
            table[slot] = number = fresh if is_new else table[slot]
            groups += np.uint32(is_new)
            homes[seen], seen = number, seen + np.uint32(1)
            starts[number + np.uint32(1)] += 1
    for number in range(groups):
        child, group = children[origins[number]], np.uint64(first + number)
        old, node = child.group, child.node
        for j in range(losses.shape[1]):
            new_losses[group, j] = losses[old, j] - loss_drop[node, j]
        new_hashes[group] = keys[number + 1]
    starts[0] = starts[1] = first
    for number in range(groups):
        starts[number + 2] += starts[number + 1]
    seen, lowest = np.uint32(0), SCORE_RANGE
    for span in range(len(spans)):  # a counting sort, which leaves each start one place to the left
        for k in range(np.uint32(spans[span, 0]), np.uint32(spans[span, 1])):
            child, number, seen = children[k], homes[seen], seen + np.uint32(1)
            place = starts[number]
            starts[number] += 1
            beam[place], lowest = child, min(lowest, child.score)
            step = steps[place]
            step.parent, step.node, step.refill = child.parent, child.node, child.refill
    return starts[: groups + 1], lowest
