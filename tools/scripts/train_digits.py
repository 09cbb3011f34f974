"""Train the bundled digit classifier, quantize it to int8, and write it with a sample image.

    pip install ai-edge-litert numpy pillow scikit-learn
    python tools/scripts/train_digits.py build/release/tandem examples/digits

The data is the test set of "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, 1998, UCI Machine
Learning Repository, CC BY 4.0), as scikit-learn ships it: 1,797 images of 8x8 pixels. A seeded fifth is held out. The
int8 accuracy is that of the written file, run by `tandem`.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_digits
from tflite_writer import Graph, Node, Tensor, serialize_graphs

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SIDE = 8
EPOCHS = 25
BATCH = 32
LEARNING_RATE = 0.03
MOMENTUM = 0.9
# What `tandem run` makes of an image by default: (pixel - 127.5) / 127.5.
INPUT_SCALE = 1 / 127.5
# The file format's values for a padding mode and a fused activation.
SAME, RELU = 0, 1


class Layer:
    """A dense layer, or a 3x3 convolution with ReLU and SAME padding. Weights are in TensorFlow Lite's order."""

    def __init__(self, shape: tuple[int, ...], random: np.random.Generator, stride: int = 1) -> None:
        self.stride = stride
        self.is_convolution = len(shape) == 4
        self.weights: Floats = random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape).astype(np.float32)
        self.bias: Floats = np.zeros(shape[0], np.float32)
        self.velocities = [np.zeros_like(self.weights), np.zeros_like(self.bias)]

    def forward(self, values: Floats) -> Floats:
        self.input_shape = values.shape
        if self.is_convolution:
            pads = (2 - self.stride, 1)
            windows = sliding_window_view(np.pad(values, [(0, 0), pads, pads, (0, 0)]), (3, 3), axis=(1, 2))
            values = windows[:, :: self.stride, :: self.stride].transpose(0, 1, 2, 4, 5, 3)
        leading = values.shape[: 3 if self.is_convolution else 1]
        self.rows = values.reshape(np.prod(leading), -1)
        sums = (self.rows @ self.weights.reshape(len(self.bias), -1).T + self.bias).reshape(*leading, -1)
        self.output: Floats = np.maximum(sums, 0) if self.is_convolution else sums
        return self.output

    def backward(self, gradient: Floats, rate: float) -> Floats:
        """Take one step of gradient descent, and return the gradient of the last forward()'s input."""
        if self.is_convolution:
            gradient = gradient * (self.output > 0)
        flat = gradient.reshape(-1, len(self.bias))
        spread: Floats = np.tensordot(gradient, self.weights, axes=1)
        slopes = [(flat.T @ self.rows).reshape(self.weights.shape), flat.sum(axis=0)]
        for parameter, velocity, slope in zip([self.weights, self.bias], self.velocities, slopes, strict=True):
            velocity[...] = MOMENTUM * velocity + slope
            parameter -= rate * velocity
        if not self.is_convolution:
            return spread.reshape(self.input_shape)
        count, height, width, channels = self.input_shape
        padded = np.zeros((count, height + 2, width + 2, channels), np.float32)
        for y, x in np.ndindex(3, 3):
            padded[:, y : y + height : self.stride, x : x + width : self.stride] += spread[:, :, :, y, x]
        start = 2 - self.stride
        return padded[:, start : start + height, start : start + width]


def predict(layers: list[Layer], values: Floats) -> Floats:
    for layer in layers:
        values = layer.forward(values)
    return values


def train(images: Floats, digits: Integers, random: np.random.Generator) -> list[Layer]:
    layers = [
        Layer((16, 3, 3, 1), random),
        Layer((32, 3, 3, 16), random, stride=2),
        Layer((len(LABELS), (SIDE // 2) ** 2 * 32), random),
    ]
    for epoch in range(EPOCHS):
        rate = LEARNING_RATE * (1 - epoch / EPOCHS)
        for batch in np.array_split(random.permutation(len(images)), len(images) // BATCH):
            logits = predict(layers, images[batch])
            gradient = np.exp(logits - logits.max(axis=1, keepdims=True))
            gradient /= gradient.sum(axis=1, keepdims=True)
            gradient[np.arange(len(batch)), digits[batch]] -= 1
            gradient /= len(batch)
            for layer in reversed(layers):
                gradient = layer.backward(gradient, rate)
    return layers


def activation(name: str, shape: tuple[int, ...], scale: float, zero: int) -> Tensor:
    return Tensor(np.zeros((1, *shape), np.int8), scale, zero, name=name)


def covering(values: Floats) -> tuple[float, int]:
    """The scale and zero point with which int8 spans the values."""
    low, high = min(float(values.min()), 0), max(float(values.max()), 0)
    scale = (high - low) / 255
    return scale, round(-128 - low / scale)


def to_tflite(layers: list[Layer], calibration: Floats) -> bytes:
    """Quantize to int8, with a scale for each channel of a convolution's weights."""
    predict(layers, calibration)
    scale = INPUT_SCALE
    first = last = activation("image", (SIDE, SIDE, 1), scale, 0)
    nodes = []
    for index, layer in enumerate(layers):
        rows = layer.weights.reshape(len(layer.bias), -1)
        scales = np.abs(rows).max(axis=1 if layer.is_convolution else None, keepdims=True) / 127
        weights = np.round(rows / scales).astype(np.int8).reshape(layer.weights.shape)
        bias_scales = scales.ravel() * scale
        bias = np.round(layer.bias / bias_scales).astype(np.int32)
        inputs = [
            last,
            Tensor(weights, scales.ravel(), constant=True, name=f"layer{index}/weights"),
            Tensor(bias, bias_scales, constant=True, name=f"layer{index}/bias"),
        ]
        scale, zero = covering(layer.output)
        last = activation(f"layer{index}", layer.output.shape[1:], scale, zero)
        if layer.is_convolution:
            options = {
                "padding": SAME,
                "strideW": layer.stride,
                "strideH": layer.stride,
                "fusedActivationFunction": RELU,
            }
            nodes.append(Node("CONV_2D", inputs, [last], ("Conv2D", options)))
        else:
            nodes.append(Node("FULLY_CONNECTED", inputs, [last], ("FullyConnected", {})))
    scores = activation("scores", (len(LABELS),), 1 / 256, -128)
    nodes.append(Node("SOFTMAX", [last], [scores], ("Softmax", {"beta": 1.0})))
    return serialize_graphs(Graph(nodes, [first], [scores]))


def classify(tandem: Path, folder: Path, pixels: NDArray[np.uint8]) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        Image.fromarray(pixels).save(f"{scratch}/digit.png")
        command = [str(tandem), "run", str(folder / "digits_i8.tflite"), "--input", f"{scratch}/digit.png"]
        subprocess.run([*command, "--output-dir", scratch], check=True, stdout=subprocess.DEVNULL)
        return int(np.load(f"{scratch}/output_0.npy").argmax())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tandem", type=Path, help="the tandem command")
    parser.add_argument("folder", type=Path, help="where to write the model, its labels and the sample")
    args = parser.parse_args()

    data = load_digits()
    pixels = np.round(data.images * 255 / 16).astype(np.uint8)
    images = (pixels[..., None] / 127.5 - 1).astype(np.float32)
    random = np.random.default_rng(0)
    held_out, training = np.split(random.permutation(len(images)), [len(images) // 5])
    layers = train(images[training], data.target[training], random)

    (args.folder / "digits_i8.tflite").write_bytes(to_tflite(layers, images[training]))
    (args.folder / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    seven = next(index for index in held_out if data.target[index] == 7)
    Image.fromarray(pixels[seven]).save(args.folder / "seven.png")

    in_float = predict(layers, images[held_out]).argmax(axis=1)
    in_int8 = np.array([classify(args.tandem, args.folder, pixels[index]) for index in held_out])
    for name, answers in (("float32", in_float), ("int8", in_int8)):
        right = int((answers == data.target[held_out]).sum())
        print(f"{name}: {right} of {len(held_out)} held-out images right ({right / len(held_out):.1%})")


if __name__ == "__main__":
    main()
