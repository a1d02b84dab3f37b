"""A Kalman filter, as a class, that tracks a point in a plane."""

import numpy as np


class Filter:
    def __init__(self):
        self.state, self.covariance = np.zeros(4), np.eye(4)
        self.motion, self.sensor = np.eye(4) + np.eye(4, k=2), np.eye(2, 4)
        self.drift, self.noise = 0.01 * np.eye(4), np.eye(2)

    def predict(self):
        self.state = self.motion @ self.state
        self.covariance = self.motion @ self.covariance @ self.motion.T + self.drift

    def update(self, reading):
        spread = self.sensor @ self.covariance @ self.sensor.T + self.noise
        gain = self.covariance @ self.sensor.T @ np.linalg.inv(spread)
        self.state = self.state + gain @ (reading - self.sensor @ self.state)
        self.covariance = (np.eye(4) - gain @ self.sensor) @ self.covariance


def inputs(rng):
    return (rng.normal(size=(2000, 2)).cumsum(0),)


def run(readings):
    tracker, path = Filter(), np.empty_like(readings)
    for k, reading in enumerate(readings):
        tracker.predict()
        tracker.update(reading)
        path[k] = tracker.state[:2]
    return path
