"""The sieve of Eratosthenes, on a list."""


def inputs(rng):
    return (1_000_000,)


def run(n):
    is_prime = [True] * n
    count = 0
    for k in range(2, n):
        if is_prime[k]:
            count += 1
            for multiple in range(k * k, n, k):
                is_prime[multiple] = False
    return count
