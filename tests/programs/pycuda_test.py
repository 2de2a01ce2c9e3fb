"""PyCUDA, whose kernels nvcc compiles at run time, against NumPy."""

import unittest

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray
from pycuda.compiler import SourceModule

DATA = np.arange(64, dtype=np.float32)


class PyCuda(unittest.TestCase):
    def test_a_source_module(self):
        module = SourceModule("__global__ void triple(float* x) { x[threadIdx.x] *= 3; }")
        x = gpuarray.to_gpu(DATA)
        module.get_function("triple")(x, block=(DATA.size, 1, 1))
        np.testing.assert_array_equal(x.get(), 3 * DATA)

    def test_arrays(self):
        x = gpuarray.to_gpu(DATA)
        self.assertEqual(gpuarray.dot(x, x + 1).get(), DATA @ (DATA + 1))
