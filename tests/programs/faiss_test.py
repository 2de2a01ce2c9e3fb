"""faiss's GPU indexes, against NumPy."""

import unittest

import faiss
import numpy as np

WIDTH, NEAREST = 32, 5


class Faiss(unittest.TestCase):
    def setUp(self):
        random = np.random.default_rng(0)
        self.stored = random.random((400, WIDTH), np.float32)
        self.queries = random.random((4, WIDTH), np.float32)
        self.resources = faiss.StandardGpuResources()
        self.resources.setTempMemory(16 << 20)
        self.resources.setPinnedMemory(0)

    def expect_nearest(self, index, distances):
        index.add(self.stored)
        _, found = index.search(self.queries, NEAREST)
        np.testing.assert_array_equal(found, distances.argsort(1)[:, :NEAREST])

    def squared_distances(self):
        return ((self.queries[:, None] - self.stored) ** 2).sum(2)

    def test_flat_by_distance(self):
        self.expect_nearest(faiss.GpuIndexFlatL2(self.resources, WIDTH), self.squared_distances())

    def test_flat_by_inner_product(self):
        index = faiss.GpuIndexFlatIP(self.resources, WIDTH)
        self.expect_nearest(index, -self.queries @ self.stored.T)

    def test_inverted_lists(self):
        index = faiss.GpuIndexIVFFlat(self.resources, WIDTH, 4, faiss.METRIC_L2)
        index.cp.niter = 2
        index.train(self.stored)
        index.nprobe = 4
        self.expect_nearest(index, self.squared_distances())
