"""Resampling: other libraries' answers, integers, views, memory, threads and wild coordinates."""

import re
import tracemalloc

import numpy as np
import pytest
from checks import BFLOAT16, ROOT, agrees, assert_same, run_script

import topi
from topi import image, reference, vision

pytestmark = pytest.mark.thorough

RNG = np.random.default_rng(0)
METHODS = ["nearest_neighbor", "linear", "cubic"]
TABLE = re.findall(
    r"^\| (\w+) `(.+)` \| `(.+)` \|$", (ROOT / "docs/operators/images.md").read_text("utf-8"), re.M
)


def with_pillow(x, size, option):
    pillow = pytest.importorskip("PIL.Image")
    return np.asarray(pillow.fromarray(x).resize(size[::-1], getattr(pillow, option)))


def with_opencv(x, size, option):
    cv2 = pytest.importorskip("cv2")
    return cv2.resize(x, size[::-1], interpolation=getattr(cv2, option))


def with_pytorch(x, size, option):
    torch = pytest.importorskip("torch")
    given = torch.from_numpy(x)[None, None]
    return torch.nn.functional.interpolate(given, size, **keywords(option))[0, 0].numpy()


def with_scipy(x, size, option):
    return pytest.importorskip("scipy.ndimage").zoom(
        x, np.divide(size, x.shape), **keywords(option)
    )


def keywords(text):
    return eval(f"dict({text})")


@pytest.mark.parametrize("library, theirs, ours", TABLE, ids=[" ".join(row[:2]) for row in TABLE])
def test_the_table_of_other_libraries(library, theirs, ours):
    """From odd extents to powers of two, no position is a tie that floats would miss."""
    resize, rng = globals()[f"with_{library.lower()}"], np.random.default_rng(0)
    for _ in range(12):
        x = rng.random(rng.choice([7, 13, 37, 101], 2), "f4") + 1
        size = tuple(rng.choice([2, 4, 8, 32, 128, 256], 2).tolist())
        assert_same(image.resize(x, size, **keywords(ours)), resize(x, size, theirs), 2e-5)


def test_the_table_names_four_libraries():
    assert {row[0] for row in TABLE} == {"Pillow", "OpenCV", "PyTorch", "SciPy"}


@pytest.mark.parametrize("seed", range(18))
def test_warps_are_pytorch_s(seed):
    torch, rng = pytest.importorskip("torch"), np.random.default_rng(seed)
    method = ["bilinear", "nearest", "bicubic"][seed % 3]
    edges = ["zeros", "border", "reflection"][seed // 6]
    rank, is_aligned = 2 if method == "bicubic" else 2 + seed // 3 % 2, bool(rng.integers(2))
    x, size = rng.random((2, 5, *rng.integers(1, 20, rank))), rng.integers(2, 20, rank).tolist()
    matrices, functions = rng.standard_normal((2, rank, rank + 1)), torch.nn.functional
    theirs = functions.affine_grid(torch.from_numpy(matrices), [2, 5, *size], is_aligned)
    grid = image.affine_grid(matrices, size, is_aligned)
    assert_same(grid, np.moveaxis(theirs.numpy(), -1, 1), 1e-12)
    expected = functions.grid_sample(torch.from_numpy(x), theirs, method, edges, is_aligned)
    assert_same(
        image.grid_sample(x, grid, method, "NCHW", edges, is_aligned), expected.numpy(), 1e-9
    )


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4"])
@pytest.mark.parametrize("size", [(1, 2), (97, 45), (301, 700)])
def test_integers_are_within_one_and_flat_stays_flat(dtype, size):
    limits, options = np.iinfo(dtype), {"axis": (0, 1), "method": "cubic", "antialias": True}
    x = RNG.choice([limits.min, limits.max], (203, 311, 3)).astype(dtype)
    exact = reference.image.resize(x, size, **options, out_dtype="f8").clip(limits.min, limits.max)
    assert abs(image.resize(x, size, **options) - exact).max() < 0.6
    assert (image.resize(np.full_like(x, limits.max - 1), size, **options) == limits.max - 1).all()


@pytest.mark.parametrize("dtype, rtol", [("f2", 1e-3), (BFLOAT16, 8e-3), ("f8", 1e-14)])
def test_every_float(dtype, rtol):
    x = (RNG.random((2, 17, 23, 29)) + 1).astype(dtype)
    agrees("image.resize", x, (40, 11), rtol=rtol)
    agrees("image.grid_sample", x, RNG.uniform(-1, 1, (2, 2, 5, 7)), rtol=rtol)
    agrees("vision.roi_align", x, [[1, 2, 3, 20, 15]], 3, 1, "max", rtol=rtol)


VIEWS = {
    "cropped": lambda x: x[5:-7, 9:-3],
    "strided": lambda x: x[::2, ::3],
    "flipped": lambda x: x[::-1, ::-1, ::-1],
    "without alpha": lambda x: x[..., :3],
    "planar": lambda x: x.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "one channel": lambda x: x[..., 1],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("method", METHODS)
def test_a_view_gives_the_bits_of_its_copy(view, method):
    x = view(RNG.integers(0, 256, (90, 3100, 4), np.uint8))
    for size in ((130, 4001), (31, 77)):
        assert_same(*(image.resize(each, size, (0, 1), method) for each in (x, x.copy())))


def test_a_long_axis_goes_a_part_at_a_time():
    x = RNG.random(200_001)
    got = image.resize(x, 700_001, coordinates="align_corners")
    assert_same(got, np.interp(np.arange(700_001) * 2 / 7, np.arange(len(x)), x), 1e-9)


def calls():
    photo = RNG.integers(0, 256, (1500, 2100, 3), np.uint8)
    planes = RNG.random((2, 8, 400, 500), "f4")
    grid = RNG.uniform(-1, 1, (2, 2, 300, 300)).astype("f4")
    rois = RNG.random((300, 5)) * [0, 9, 9, 200, 200]
    boxes, scores = np.tile(RNG.random((9000, 2)) * 99, 2) + [0, 0, 3, 3], RNG.random(9000)
    return [
        lambda: image.resize(photo[9:, 9:], (300, 400), (0, 1), antialias=True),
        lambda: image.resize(planes, (700, 900), method="cubic"),
        lambda: image.grid_sample(planes, grid),
        lambda: vision.roi_align(planes, rois, 7, 1, "max"),
        lambda: vision.nms(boxes, scores, 0.3, labels=np.arange(9000) % 5),
    ]


def test_threads_change_no_bit_and_memory_is_the_result_and_a_band():
    for call in calls():
        topi.set_num_threads(3)
        shared = call()
        topi.set_num_threads(1)
        tracemalloc.start()
        alone, (_, peak) = call(), tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert_same(alone, shared)
        assert peak < alone.nbytes + 2_000_000


def test_no_coordinate_reads_outside():
    script = """
        from topi import image, vision
        rng, x = np.random.default_rng(0), np.ones((2, 17, 6, 5), "f4")
        wild = [np.nan, np.inf, -np.inf, 1e300, -1e30, 2.0**63, 2.0**40 - 1, 1 - 2.0**40, 2**31]
        wild += [1e9, -1e9, -1, 0, 1e-300, 1, 1 + 1e-16, 4, 5, 6, 5 + 1e-15]
        for data, layout in ((x, "NCHW"), (x.transpose(0, 2, 3, 1).copy()[:, ::-1], "NHWC")):
            grid, boxes = rng.choice(wild, (2, 2, 30, 30)), rng.choice(wild, (2000, 4))
            for method in ("nearest", "bilinear", "bicubic"):
                for edges in ("zeros", "border", "reflection"):
                    for is_aligned in (False, True):
                        image.grid_sample(data, grid, method, layout, edges, is_aligned)
            for method in ("nearest_neighbor", "bilinear", "cubic"):
                image.crop_and_resize(data, boxes, [1] * len(boxes), (1, 3), layout, method)
            rois = np.pad(boxes, [(0, 0), (1, 0)])
            for mode, ratio in (("avg", -1), ("max", -1), ("avg", 99), ("max", 3)):
                for is_aligned in (False, True):
                    found = vision.roi_align(data, rois, 2, 1, mode, ratio, is_aligned, layout)
                    assert not (found > 1.00001).any()
        for roi in boxes[:300]:
            for method in ("nearest_neighbor", "cubic"):
                image.resize(x, (9, 3), method=method, coordinates="tf_crop_and_resize", roi=roi)
        print(len(vision.nms(boxes, boxes[:, 0], 0.5)) > 0)
    """
    assert run_script(script, NUMBA_BOUNDSCHECK=1, PYTHONWARNINGS="error") == "True"


def test_under_fuse_and_jit():
    def prepare(photo, grid):
        small = image.resize(photo * 2, (20, 30), antialias=True) + 1
        return image.grid_sample(small, grid) * 3

    given = RNG.random((1, 3, 99, 77), "f4"), RNG.random((1, 2, 9, 9), "f4")
    for decorator in (topi.fuse, topi.jit):
        assert_same(decorator(prepare)(*given), prepare(*given))


@pytest.mark.parametrize("channels", [3, 70])
def test_a_sample_outside_the_image_is_the_extrapolation_value(channels):
    x = np.ones((1, 4, 4, channels), "f4")
    got = image.crop_and_resize(x, [[0, 0, 2, 1]], [0], (2, 1), "NHWC", extrapolation_value=7)
    assert (got[0, :, 0].T == [1, 7]).all()


def test_a_dtype_with_no_kernel_is_resized_by_the_reference():
    for data in np.array(["one", "three"]), np.array([1, "two"], object), np.array([1j, 2]):
        assert_same(image.resize(data, 4, method="nearest_neighbor"), data.repeat(2))
