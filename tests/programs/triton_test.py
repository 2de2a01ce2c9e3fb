"""Triton's NVIDIA back end, whose cubins ptxas makes, against PyTorch on the CPU."""

import unittest

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(x, out, columns, BLOCK: tl.constexpr):
    at = tl.program_id(0) * columns + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < columns
    row = tl.load(x + at, mask=inside, other=-float("inf"))
    row = tl.exp(row - tl.max(row))
    tl.store(out + at, row / tl.sum(row), mask=inside)


@triton.jit
def square(x, out, SIZE: tl.constexpr):
    at = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)[None, :]
    tl.store(out + at, tl.dot(tl.load(x + at), tl.load(x + at)))


class Triton(unittest.TestCase):
    def test_softmax(self):
        x, out = torch.randn(3, 100), torch.empty(3, 100, device="cuda")
        softmax[(3,)](x.cuda(), out, 100, 128)
        torch.testing.assert_close(out.cpu(), x.softmax(1))

    def test_dot(self):
        x, out = torch.randn(32, 32).half(), torch.empty(32, 32, device="cuda")
        square[(1,)](x.cuda(), out, 32)
        torch.testing.assert_close(out.cpu(), x.float() @ x.float(), atol=1e-3, rtol=1e-3)
