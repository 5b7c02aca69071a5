"""Keepaway (Stone, Sutton and Kuhlmann, 2005) on a field of 25 x 25 m, with the RoboCup server's speeds and reach.

Only the keeper with the ball decides: to hold it, or to pass to a teammate. Everyone else follows a fixed behaviour.
A step lasts until a keeper has the ball again, and earns the cycles of 100 ms that it took. An episode ends when the
ball leaves the field, or the takers have had it for four cycles. The inputs are in metres and degrees, with teammates
and takers numbered from the nearest to the holder.

Simpler than the server: sensing is exact, players pass through each other, a moving player's turn takes one cycle, a
kick's strength does not depend on where the ball lies, a coin decides between two kicks at once, and a keeper starts
with the ball.

A point or a velocity is a complex number.
"""

import math

from headstart.tasks.builtin import drawing
from headstart.tasks.compiled import CompiledTask, Random, State

HALF = 12.5  # of the field's side
DIAGONAL = 2 * HALF * math.sqrt(2)
BALL_DECAY, BALL_NOISE, BALL_SPEED = 0.94, 0.05, 2.7  # the speed kept in a cycle, noise as a share of it, and its most
PLAYER_DECAY, PLAYER_NOISE, DASH = 0.4, 0.1, 0.6
REACH, KICK = 1.085, 2.2  # a kick changes the ball's velocity by at most so much in one cycle
ON_COURSE = math.cos(math.radians(15))  # a player who faces further from its target must turn
STILL = 0.01  # a slower one turns at once; or takers could turn to and fro for ever, beside a ball that is shielded
LOST_AFTER = 4  # cycles

# The state holds bodies, each with these points, and then the count of cycles that the takers have had the ball.
POSITION, VELOCITY, HEADING, TARGET, BODY = 0, 2, 4, 6, 8
BALL, HOLDER = 0, 1  # the teammates follow, and then the takers

Team = tuple[int, int]  # its first body, and the one after its last


def _get(state: State, body: int, field: int) -> complex:
    return complex(state[BODY * body + field], state[BODY * body + field + 1])


def _put(state: State, body: int, field: int, point: complex) -> None:
    state[BODY * body + field], state[BODY * body + field + 1] = point.real, point.imag


def _length(vector: complex) -> float:
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag) + 1e-6  # never 0, so that it can divide


def _scaled(vector: complex, length: float) -> complex:
    return vector * (length / _length(vector))


def _nearest(state: State, team: Team, point: complex) -> tuple[int, float]:
    """The team's player who is nearest to a point, and how far."""
    nearest, least = team[0], math.inf
    for player in range(team[0], team[1]):
        distance = _length(_get(state, player, POSITION) - point)
        if distance < least:
            nearest, least = player, distance
    return nearest, least


def _blockers(state: State, takers: Team, start: complex, end: complex, but: int) -> int:
    """How many takers, but that one, stand in a pass's lane: short of its end, and within 16.7 degrees."""
    lane, count = (end - start).conjugate(), 0
    for taker in range(takers[0], takers[1]):
        seen = (_get(state, taker, POSITION) - start) * lane
        count += (taker != but) & (abs(seen.imag) < 0.3 * seen.real) & (seen.real < (lane * (end - start)).real)
    return count


def _interception(state: State, player: int) -> tuple[int, complex]:
    """The cycles that a player needs to reach the ball, and where it will be by then."""
    ball, velocity, here = _get(state, BALL, POSITION), _get(state, BALL, VELOCITY), _get(state, player, POSITION)
    cycles, run = 0, REACH - 1.0  # turning and getting up to speed lose about a cycle
    while cycles == 0 or _length(ball - here) > max(run, 0.7 * REACH):
        ball, velocity, cycles, run = ball + velocity, velocity * BALL_DECAY, cycles + 1, run + 1.0
    return cycles, ball


def _open_spot(state: State, keeper: int, takers: Team, passer: complex) -> complex:
    """The least crowded of 5 x 5 points in the middle of the field that a pass could reach, or else the centre."""
    best, least = complex(0.0, 0.0), math.inf
    for x in (-0.7, -0.35, 0.0, 0.35, 0.7):
        for y in (-0.7, -0.35, 0.0, 0.35, 0.7):
            spot, crowding = complex(HALF * x, HALF * y), 0.0
            if _blockers(state, takers, passer, spot, BALL) == 0:
                for other in range(HOLDER, takers[1]):
                    crowding += 0.0 if other == keeper else 1.0 / _length(_get(state, other, POSITION) - spot)
                if crowding < least:
                    best, least = spot, crowding
    return best


def _direct_keepers(state: State, keepers: Team, takers: Team, kicking: bool, look_up: bool) -> None:
    """The one who can be first at the ball goes there. The others get open, choosing anew when they `look_up`."""
    first, soonest, meeting = HOLDER, 1000, _get(state, HOLDER, POSITION)
    if not kicking:
        for keeper in range(keepers[0], keepers[1]):
            cycles, point = _interception(state, keeper)
            if cycles < soonest:
                first, soonest, meeting = keeper, cycles, point
    for keeper in range(keepers[0], keepers[1]):
        if keeper == first:
            _put(state, keeper, TARGET, meeting)
        elif look_up:
            spot, here = _open_spot(state, keeper, takers, meeting), _get(state, keeper, POSITION)
            _put(state, keeper, TARGET, here if _length(spot - here) < 1.5 else spot)


def _direct_takers(state: State, keepers: Team, takers: Team) -> None:
    """The two who are nearest to the ball chase it. Each other stands 4 m before the keeper who is least covered."""
    ball = _get(state, BALL, POSITION)
    for taker in range(takers[0], takers[1]):
        here, nearer = _get(state, taker, POSITION), 0
        for other in range(takers[0], takers[1]):
            nearer += other != taker and _length(_get(state, other, POSITION) - ball) < _length(here - ball)
        if nearer < 2:
            _put(state, taker, TARGET, _interception(state, taker)[1])
            continue
        least, at_ball = math.inf, _nearest(state, keepers, ball)[0]
        for keeper in range(keepers[0], keepers[1]):
            there = _get(state, keeper, POSITION)
            cover = _blockers(state, takers, ball, there, taker) + _length(there - here) / DIAGONAL
            if keeper != at_ball and cover < least:
                least = cover
                _put(state, taker, TARGET, there + _scaled(ball - there, 4.0))


def _shielding(state: State, player: int, opponents: Team) -> complex:
    """The kick that stops the ball or, with an opponent within 5 m, moves it to the player's far side."""
    ball, here = _get(state, BALL, POSITION), _get(state, player, POSITION)
    opponent, distance = _nearest(state, opponents, ball)
    away = here - _get(state, opponent, POSITION) if distance < 5.0 else ball - here
    return here + _get(state, player, VELOCITY) + _scaled(away, 0.7) - ball - _get(state, BALL, VELOCITY)


def _passing(state: State, receiver: int) -> complex:
    """The kick that makes the ball arrive at 1.7 m a cycle where the receiver now stands."""
    way = _get(state, receiver, POSITION) - _get(state, BALL, POSITION)
    return _scaled(way, min(1.7 + (1.0 - BALL_DECAY) * _length(way), BALL_SPEED)) - _get(state, BALL, VELOCITY)


def _move(state: State, players: int, kick: complex, random: Random) -> None:
    """One cycle of physics, in which each player turns or dashes towards its target."""
    for body in range(1 + players):
        here, velocity = _get(state, body, POSITION), _get(state, body, VELOCITY)
        way, heading = _get(state, body, TARGET) - here, _get(state, body, HEADING)
        if body == BALL:
            velocity = _scaled(velocity + kick, min(_length(velocity + kick), BALL_SPEED))
        elif _length(way) > 0.5:
            if _length(velocity) < STILL:
                _put(state, body, HEADING, _scaled(way, 1.0))
                velocity += _scaled(way, DASH)
            elif (way * heading.conjugate()).real < ON_COURSE * _length(way):
                _put(state, body, HEADING, _scaled(way, 1.0))
            else:
                velocity += DASH * heading
        noise, angle = random.uniform(0.0, BALL_NOISE if body == BALL else PLAYER_NOISE), random.uniform(0.0, math.tau)
        velocity *= complex(1.0 + noise * math.cos(angle), noise * math.sin(angle))
        _put(state, body, POSITION, here + velocity)
        _put(state, body, VELOCITY, velocity * (BALL_DECAY if body == BALL else PLAYER_DECAY))


def _renumber(state: State, keepers: Team, takers: Team) -> None:
    """Make the keeper who is nearest to the ball the holder, and order each team by its distance from there."""
    for player in range(HOLDER, takers[1]):
        end = keepers[1] if player < keepers[1] else takers[1]
        nearest = _nearest(state, (player, end), _get(state, BALL if player == HOLDER else HOLDER, POSITION))[0]
        for field in range(BODY if nearest != player else 0):
            i, j = BODY * player + field, BODY * nearest + field
            state[i], state[j] = state[j], state[i]


def _least_angle(state: State, mate: int, takers: Team) -> float:
    """At the holder, between a teammate and a taker."""
    holder, cosine = _get(state, HOLDER, POSITION), -1.0
    lane = (_get(state, mate, POSITION) - holder).conjugate()
    for taker in range(takers[0], takers[1]):
        cosine = max(cosine, _scaled((_get(state, taker, POSITION) - holder) * lane, 1.0).real)
    return min(math.degrees(math.acos(min(cosine, 1.0))), 180.0)


def _keepaway(keeping: int, taking: int) -> CompiledTask:
    players, mates = keeping + taking, keeping - 1
    keepers, takers = (HOLDER, HOLDER + keeping), (HOLDER + keeping, HOLDER + players)
    taken = BODY * (1 + players)

    def reset(state: State, random: Random) -> None:
        """Three keepers have a corner each, the takers the fourth, and any others the centre."""
        for player in range(HOLDER + 1, takers[1]):
            point = complex(random.uniform(-1.0, 1.0), random.uniform(-1.0, 1.0))
            if player <= 3 or player >= takers[0]:
                corner = complex(1.0 if player <= 3 else -1.0, 1.0 if player >= 3 else -1.0)
                point = (HALF - 1.5) * corner + 1.5 * point
            _put(state, player, POSITION, point)
        _put(state, BALL, POSITION, complex(4.0 - HALF, 4.0 - HALF))
        _put(state, HOLDER, POSITION, complex(3.5 - HALF, 3.5 - HALF))
        _renumber(state, keepers, takers)

    def step(state: State, action: int, random: Random) -> tuple[float, bool]:
        cycles, kicking, lost, kept = 0, True, False, False
        while not (lost or kept):
            _direct_keepers(state, keepers, takers, kicking, cycles % 4 == 0)
            _direct_takers(state, keepers, takers)
            kick, preparing = complex(0.0, 0.0), False
            if kicking:
                kick = _passing(state, HOLDER + action)
                preparing = action > 0 and cycles == 0 and _length(kick) > KICK
                if action == 0 or preparing:
                    kick = _shielding(state, HOLDER, takers)
            taker, distance = _nearest(state, takers, _get(state, BALL, POSITION))
            if distance < REACH:
                _put(state, taker, TARGET, _get(state, taker, POSITION))
                if not kicking or random.random() < 0.5:
                    kick = _shielding(state, taker, keepers)
            _move(state, players, kick, random)
            cycles += 1

            ball = _get(state, BALL, POSITION)
            keeper, distance = _nearest(state, keepers, ball)
            kicking = preparing and keeper == HOLDER and distance < REACH
            kept = distance < REACH and not kicking
            if _nearest(state, takers, ball)[1] < REACH:
                state[taken] += 1.0
            elif distance < REACH:
                state[taken] = 0.0
            lost = state[taken] >= LOST_AFTER or max(abs(ball.real), abs(ball.imag)) > HALF
        _renumber(state, keepers, takers)
        return float(cycles), lost

    def observe(state: State, inputs: State, random: Random) -> None:
        holder = _get(state, HOLDER, POSITION)
        inputs[0] = min(_length(holder), DIAGONAL)
        for k in range(1, players):
            there = _get(state, HOLDER + k, POSITION)
            inputs[k], inputs[players - 1 + k] = min(_length(there - holder), DIAGONAL), min(_length(there), DIAGONAL)
            if k <= mates:
                inputs[2 * players - 2 + k] = min(_nearest(state, takers, there)[1], DIAGONAL)
                inputs[2 * players - 2 + mates + k] = _least_angle(state, HOLDER + k, takers)

    mate_names = [f"mate{k + 1}" for k in range(mates)]
    others = mate_names + [f"taker{k + 1}" for k in range(taking)]
    distances = [f"holder_to_{other}" for other in ["centre", *others]]
    distances += [f"{other}_to_centre" for other in others] + [f"{mate}_to_taker" for mate in mate_names]
    return CompiledTask(
        f"Keepaway{keeping}v{taking}",
        inputs=dict.fromkeys(distances, (0.0, DIAGONAL)) | {f"{mate}_angle": (0.0, 180.0) for mate in mate_names},
        actions=["hold", *(f"pass_to_{mate}" for mate in mate_names)],
        reset=reset,
        step=step,
        max_steps=1000,
        state_size=taken + 1,
        observe=observe,
        draw=lambda state: drawing.field([_get(state, body, POSITION) / HALF for body in range(1 + players)], keeping),
    )


KEEPAWAY_3V2 = _keepaway(3, 2)
KEEPAWAY_4V3 = _keepaway(4, 3)
KEEPAWAY_5V4 = _keepaway(5, 4)
