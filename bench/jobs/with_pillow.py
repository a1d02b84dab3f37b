import numpy as np

from .. import formulas
from ..peers import with_pillow


def photos(batch, mean, scale):
    resizers = [with_pillow.shrink(photo, formulas.RESIZED) for photo in batch]

    def call():
        crops = [resize()[formulas.CENTRE] for resize in resizers]
        return formulas.whiten(np.ascontiguousarray(np.moveaxis(crops, 3, 1)), mean, scale)

    return call
