"""Name what a photo shows, with ResNet-18. Needs `pip install ".[classify]"`."""

import argparse
import json
import pathlib

import numpy as np

import topi
from topi import image, nn


def layer(weights, convolution, norm, stride=1):
    """The batch norm is folded into the filter and a bias."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    filt = np.ascontiguousarray(weights[f"{convolution}.weight"].transpose(2, 3, 1, 0) * scale)
    return filt, bias, stride


def conv(x, filt, bias, stride):
    return nn.conv(x, filt, stride, "SAME", data_layout="NHWC", bias=bias)


@topi.fuse
def block(x, first, second, shortcut):
    """Each ReLU, and the sum, runs in place on the convolution before it."""
    kept = conv(x, *shortcut) if shortcut else x
    return nn.relu(conv(nn.relu(conv(x, *first)), *second) + kept)


def resnet18(weights):
    stem, blocks = layer(weights, "conv1", "bn1", 2), []
    for name in (f"layer{stage}.{k}" for stage in "1234" for k in "01"):
        halves = f"{name}.downsample.0.weight" in weights
        first = layer(weights, f"{name}.conv1", f"{name}.bn1", 1 + halves)
        shortcut = halves and layer(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        blocks.append((first, layer(weights, f"{name}.conv2", f"{name}.bn2"), shortcut))

    def logits(images):
        x = nn.relu(nn.pool2d(conv(images, *stem), 3, 2, 1, 1, "max", layout="NHWC"))
        for layers in blocks:
            x = block(x, *layers)
        return topi.mean(x, (1, 2)) @ weights["fc.weight"].T + weights["fc.bias"]

    return logits


def photo(path):
    from PIL import Image, ImageOps

    upright = ImageOps.exif_transpose(Image.open(path))
    if upright.mode[0] in "IF":  # Pillow would clip its 16 bits or its floats to bytes.
        grey = np.nan_to_num(np.asarray(upright, float))
        upright = Image.fromarray(np.uint8(255 * (grey - grey.min()) / (np.ptp(grey) or 1)))
    pixels, side = np.asarray(upright.convert("RGB")), max(min(upright.size) * 19 // 20, 1)
    centre = pixels[(upright.height - side) // 2 :, (upright.width - side) // 2 :][:side, :side]
    small = image.resize(centre, 224, (0, 1), "cubic", antialias=True, alpha=-0.5)
    return np.float32((small / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))[None]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("--weights", help="a safetensors file; classes are then given by number")
    options = parser.parse_args()
    from huggingface_hub import hf_hub_download
    from PIL.Image import DecompressionBombError
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        images, names = photo(options.photo), {}
        path = options.weights or hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
        network = resnet18(load_file(path))
        if not options.weights:  # This model's settings list the same classes, by name.
            settings = pathlib.Path(hf_hub_download("microsoft/resnet-50", "config.json"))
            names = json.loads(settings.read_bytes())["id2label"]
    except (OSError, DecompressionBombError, SafetensorError) as error:
        parser.error(str(error))
    except KeyError as error:
        parser.error(f"the weights have no {error}, so they are not ResNet-18's")
    for chance, k in zip(*topi.topk(nn.softmax(network(images)[0]), 5), strict=True):
        print(f"{chance:6.1%}  {names.get(str(k), f'class {k}')}")


if __name__ == "__main__":
    main()
