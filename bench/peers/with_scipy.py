import scipy.special


def softmax(x, axis):
    return lambda: scipy.special.softmax(x, axis)
