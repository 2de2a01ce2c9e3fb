"""Numba's CUDA target, against NumPy."""

import math
import unittest

import numpy as np
from numba import cuda

DATA = np.arange(128, dtype=np.float32)


class Numba(unittest.TestCase):
    def test_a_kernel(self):
        @cuda.jit
        def sine(x):
            x[cuda.grid(1)] = math.sin(x[cuda.grid(1)])

        x = cuda.to_device(DATA)
        sine[2, 64](x)
        np.testing.assert_allclose(x.copy_to_host(), np.sin(DATA), atol=1e-5)

    def test_a_reduction(self):
        self.assertEqual(cuda.reduce(lambda a, b: a + b)(DATA), DATA.sum())

    def test_a_grid_barrier_from_the_device_runtime(self):
        @cuda.jit
        def reverse(x):
            i = cuda.grid(1)
            opposite = x[x.size - 1 - i]
            cuda.cg.this_grid().sync()
            x[i] = opposite

        x = cuda.to_device(DATA)
        reverse[4, 32](x)
        np.testing.assert_array_equal(x.copy_to_host(), DATA[::-1])
