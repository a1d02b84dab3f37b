"""Ten rounds of k-means on 50,000 points in four dimensions, with 12 centres."""


def inputs(rng):
    points = rng.standard_normal((50_000, 4))
    return points, points[:12].copy(), 10


def run(points, centres, rounds):
    for _ in range(rounds):
        distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
        labels = distances.argmin(axis=1)
        for k in range(len(centres)):
            centres[k] = points[labels == k].mean(axis=0)
    return centres
