import numpy as np
from PIL import Image


def shrink(photo, size):
    image = Image.fromarray(photo)
    return lambda: np.asarray(image.resize(size[::-1], Image.BILINEAR))
