import numpy as np

from ..peers import calling
from ..peers.with_opencv import cv2


@calling
def corners(image):
    return cv2.dilate(cv2.cornerHarris(image, 5, 3, 0.04), np.ones((5, 5), np.uint8))
