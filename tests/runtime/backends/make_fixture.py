"""Write the results of PyTorch and OpenCV that independent_test.cpp holds the reference backend to.

    pip install numpy opencv-python-headless torch
    python tests/runtime/backends/make_fixture.py > tests/runtime/backends/fixture.txt

Each line is a test: a name, its integer attributes, and then its inputs and expected outputs, all separated by
semicolons. A tensor is its extents, a colon and its values.
"""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

random = np.random.default_rng(1)


def emit(name: str, attributes: Sequence[int], *tensors: NDArray) -> None:
    fields = [" ".join([name, *(str(int(value)) for value in attributes)])]
    for tensor in tensors:
        fields.append(" ".join([*map(str, tensor.shape), ":", *(f"{value:.7g}" for value in tensor.flat)]))
    print(" ; ".join(fields))


def pool(
    kind: str,
    shape: Sequence[int],
    window: Sequence[int],
    stride: Sequence[int],
    pad: Sequence[int],
    ceil: bool,
    exclude: bool,
) -> None:
    """Channels first. The inputs are small integers, so that they serve for quantized types too and maxima tie."""
    x = torch.from_numpy(random.integers(-9, 10, shape).astype(np.float64))
    axes = len(window)
    if kind == "max":
        y, indices = getattr(functional, f"max_pool{axes}d")(
            x, window, stride, pad, ceil_mode=ceil, return_indices=True
        )
        # PyTorch counts within a plane, and Tandem within a batch item.
        planes = torch.arange(shape[1]).reshape(-1, *[1] * axes)
        outputs = [y, indices + planes * x[0, 0].numel()]
    else:
        average = getattr(functional, f"avg_pool{axes}d")
        y = average(x * x if kind == "l2" else x, window, stride, pad, ceil, not exclude)
        outputs = [y.sqrt() if kind == "l2" else y]
    flat = 3 - axes
    attributes = [*[1] * flat, *window, *[1] * flat, *stride, *[0] * flat, *pad, ceil, exclude]
    emit(kind, attributes, x.numpy(), *(output.numpy() for output in outputs))


def to_rgb(luma: NDArray, chroma: NDArray, nv12: bool, limited: bool) -> NDArray:
    """BT.601, the only matrix that OpenCV has for these."""
    if limited:
        return cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2RGB_NV12 if nv12 else cv2.COLOR_YUV2RGB_NV21)
    vu = (chroma[..., ::-1] if nv12 else chroma).repeat(2, axis=0).repeat(2, axis=1)
    return cv2.cvtColor(np.dstack([luma, vu]), cv2.COLOR_YCrCb2RGB)


def frame(height: int, width: int) -> tuple[NDArray, NDArray]:
    """OpenCV raises luma below 16 to black before it adds the chroma, so there is none."""
    return random.integers(16, 256, (height, width), np.uint8), random.integers(
        0, 256, (height // 2, width // 2, 2), np.uint8
    )


def main() -> None:
    print(f"# Written by make_fixture.py with PyTorch {torch.__version__} and OpenCV {cv2.__version__}.")
    geometries = [
        ((1, 2, 5, 6), (3, 2), (2, 2), (1, 1)),
        ((2, 1, 4, 7), (2, 4), (1, 3), (0, 2)),
        ((1, 2, 3, 4, 3), (2, 3, 2), (2, 2, 2), (1, 1, 0)),
    ]
    kinds = [("max", True), ("average", True), ("average", False), ("l2", False)]
    for geometry, (kind, exclude), ceil in itertools.product(geometries, kinds, (False, True)):
        pool(kind, *geometry, ceil, exclude)

    for nv12, limited in itertools.product((False, True), repeat=2):
        planes = frame(4, 8)
        emit("colour", [nv12, limited], *planes, to_rgb(*planes, nv12, limited))

    for turns, (height, width) in enumerate([(3, 4), (9, 4), (4, 9), (5, 3)]):
        planes = frame(8, 10)
        left, top, crop_width, crop_height = 1, 2, 7, 5
        crop = to_rgb(*planes, False, False)[top : top + crop_height, left : left + crop_width]
        resized = cv2.resize(np.rot90(crop, -turns).astype(np.float32), (width, height), interpolation=cv2.INTER_LINEAR)
        emit("frame", [left, top, crop_width, crop_height, turns, height, width], *planes, resized[None].round(2))


if __name__ == "__main__":
    main()
