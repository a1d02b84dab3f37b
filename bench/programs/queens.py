"""The ways to place nine queens, by recursion, with no arrays at all."""


def inputs(rng):
    return (9,)


def is_safe(placed, column):
    for distance, other in enumerate(reversed(placed), 1):
        if other == column or abs(other - column) == distance:
            return False
    return True


def run(n, placed=()):
    if len(placed) == n:
        return 1
    ways = 0
    for column in range(n):
        if is_safe(placed, column):
            ways += run(n, (*placed, column))
    return ways
