"""CuPy, which has the static runtime and compiles with NVRTC, against NumPy."""

import unittest

import cupy as cp
import numpy as np
from cupyx.scipy import ndimage

DATA = np.random.default_rng(0).standard_normal((10, 100)).astype(np.float32)


class CuPy(unittest.TestCase):
    def expect_same(self, compute):
        got = compute(cp, cp.asarray(DATA)).get()
        np.testing.assert_allclose(got, compute(np, DATA), atol=1e-3)

    def test_elementwise(self):
        self.expect_same(lambda xp, x: xp.tanh(x) * 2 + xp.exp(x))

    def test_reductions_and_scans(self):
        self.expect_same(lambda xp, x: x.max(0) + x.sum() + x.cumsum()[-100:])

    def test_sort(self):
        self.expect_same(lambda xp, x: xp.sort(x.ravel()))

    def test_products(self):
        self.expect_same(lambda xp, x: x @ x.T + (x @ x[0]))

    def test_a_texture(self):
        shift = cp.asarray([[1, 0, 0], [0, 1, 0.25], [0, 0, 1]], dtype=np.float32)
        options = {"order": 1, "mode": "nearest", "texture_memory": True}
        got = ndimage.affine_transform(cp.asarray(DATA), shift, **options).get()
        expected = 0.75 * DATA[:, :-1] + 0.25 * DATA[:, 1:]
        np.testing.assert_allclose(got[:, :-1], expected, atol=1e-5)

    def test_a_graph(self):
        x = cp.asarray(DATA)
        with cp.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            x *= 2
            graph = stream.end_capture()
            graph.launch()
            graph.launch()
            stream.synchronize()
        np.testing.assert_array_equal(x.get(), 4 * DATA)
