from onnx import helper

from .. import formulas
from ..peers.with_onnxruntime import session


def resnet(images, layers):
    nodes, constants = [], {}

    class Name(str):
        def __add__(self, other):
            return node("Add", self, other)

    def node(operator, *inputs, **attributes):
        nodes.append(helper.make_node(operator, inputs, [f"v{len(nodes)}"], **attributes))
        return Name(nodes[-1].output[0])

    def conv(x, filt, bias, stride):
        constants.update(own := {f"w{len(nodes)}": filt, f"b{len(nodes)}": bias})
        return node("Conv", x, *own, strides=[stride] * 2, pads=[filt.shape[-1] // 2] * 4)

    def pool(x):
        return node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    features = formulas.resnet18("x", layers, conv, lambda x: node("Relu", x), pool)
    last = node("Flatten", node("GlobalAveragePool", features))
    return session(nodes, {"x": images}, constants, [last])
