import bottleneck
import numpy as np

from .. import formulas
from ..peers import calling


@calling
def prices(x):
    mean = bottleneck.move_mean(x, formulas.DAYS, axis=0)
    deviation = bottleneck.move_std(x, formulas.DAYS, axis=0, ddof=1)
    return formulas.signal(x, mean, deviation, np.maximum.accumulate(x))
