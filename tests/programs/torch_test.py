"""PyTorch on CUDA, against PyTorch on the CPU."""

import unittest

import torch
from torch.nn import functional


class Torch(unittest.TestCase):
    def expect_same(self, compute, *shape, dtype=torch.float32, tolerance=1e-3):
        """Compares the result, and its gradient if it has one."""
        torch.manual_seed(0)
        data, results = torch.randn(shape).to(dtype), []
        for x in (data.cuda(), data.float()):
            y = compute(x.requires_grad_())
            if y.requires_grad:
                y.backward(y.detach())
            results.append([t.detach().cpu().float() for t in (y, x.grad) if t is not None])
        torch.testing.assert_close(*results, atol=tolerance, rtol=tolerance)

    def test_elementwise_and_reductions(self):
        self.expect_same(lambda x: functional.layer_norm(x + 1, (32,)).softmax(1).sum(0), 16, 32)

    def test_a_kernel_that_nvrtc_compiles(self):
        self.expect_same(lambda x: (x.detach() / 8).erfinv(), 16, 32)

    def test_products(self):
        self.expect_same(lambda x: x.view(2, 8, 32) @ x.view(2, 32, 8) / 8, 16, 32)

    def test_a_linear_layer(self):
        self.expect_same(lambda x: functional.linear(x, x, x[:, 0].contiguous()) / 8, 16, 32)

    def test_attention_both_ways(self):
        def attend(x):
            return functional.scaled_dot_product_attention(x, x, x)

        self.expect_same(attend, 1, 2, 32, 64, dtype=torch.float16, tolerance=3e-2)

    def test_a_convolution_without_cudnn(self):
        with torch.backends.cudnn.flags(enabled=False):
            self.expect_same(lambda x: functional.conv2d(x, x[:, :, :3, :3]) / 8, 2, 3, 8, 8)

    def test_a_graph(self):
        x = torch.eye(8).cuda()
        x @ x
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            x += x @ x
        graph.replay()
        graph.replay()
        torch.testing.assert_close(x.cpu(), 6 * torch.eye(8))

    def test_running_out_of_memory_can_be_caught(self):
        with self.assertRaises(torch.OutOfMemoryError):
            torch.empty(1 << 40, device="cuda")
