"""Cubins that NVIDIA's compilers make under `ptxctl run`, loaded with the driver API."""

import ctypes
import subprocess
import tempfile
import unittest
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

SOURCE = b'extern "C" __global__ void answer(int* out) { *out = 42; }'
cuda = ctypes.CDLL("libcuda.so.1")


def ok(status):
    assert status == 0, status


def fetch(get_size, get, handle):
    size = c_size_t()
    ok(get_size(handle, byref(size)))
    data = ctypes.create_string_buffer(size.value)
    ok(get(handle, data))
    return data.raw


def nvrtc(kind, *options):
    library, program = ctypes.CDLL("libnvrtc.so.12"), c_void_p()
    ok(library.nvrtcCreateProgram(byref(program), SOURCE, b"answer.cu", 0, None, None))
    ok(library.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*options)))
    return fetch(library[f"nvrtcGet{kind}Size"], library[f"nvrtcGet{kind}"], program)


def link(kind, data, *options):
    library, handle = ctypes.CDLL("libnvJitLink.so.12"), c_void_p()
    ok(library.nvJitLinkCreate(byref(handle), len(options), (c_char_p * len(options))(*options)))
    ok(library.nvJitLinkAddData(handle, kind, data, c_size_t(len(data)), b"answer"))
    ok(library.nvJitLinkComplete(handle))
    return fetch(library.nvJitLinkGetLinkedCubinSize, library.nvJitLinkGetLinkedCubin, handle)


class Compilers(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "answer.cu").write_bytes(SOURCE)

    def build(self, command):
        subprocess.run([*command.split(), "-o", "out"], cwd=self.folder, check=True)
        return (self.folder / "out").read_bytes()

    def expect_the_answer(self, image):
        context, module, kernel, out = c_void_p(), c_void_p(), c_void_p(), c_void_p()
        ok(cuda.cuInit(0))
        ok(cuda.cuDevicePrimaryCtxRetain(byref(context), 0))
        ok(cuda.cuCtxSetCurrent(context))
        ok(cuda.cuModuleLoadData(byref(module), image))
        ok(cuda.cuModuleGetFunction(byref(kernel), module, b"answer"))
        ok(cuda.cuMemAlloc_v2(byref(out), c_size_t(4)))
        ok(cuda.cuLaunchKernel(kernel, *[1] * 6, 0, None, byref(ctypes.pointer(out)), None))
        answer = c_int()
        ok(cuda.cuMemcpyDtoH_v2(byref(answer), out, c_size_t(4)))
        self.assertEqual(answer.value, 42)

    def test_nvrtc(self):
        self.expect_the_answer(nvrtc("CUBIN", b"-arch=sm_86"))

    def test_nvjitlink_of_ptx(self):
        self.expect_the_answer(link(2, nvrtc("PTX", b"-arch=compute_86"), b"-arch=sm_86"))

    def test_nvjitlink_of_lto_ir(self):
        code = nvrtc("LTOIR", b"-arch=sm_86", b"-dlto")
        self.expect_the_answer(link(3, code, b"-arch=sm_86", b"-lto"))

    def test_ptxas(self):
        (self.folder / "answer.ptx").write_bytes(nvrtc("PTX", b"-arch=compute_86").rstrip(b"\0"))
        self.expect_the_answer(self.build("ptxas --gpu-name=sm_86 answer.ptx"))

    def test_a_cubin_from_nvcc(self):
        self.expect_the_answer(self.build("nvcc -cubin -arch=sm_86 answer.cu"))

    def test_a_fatbin_for_which_nvcc_was_asked_no_ptx(self):
        self.expect_the_answer(
            self.build("nvcc -fatbin -gencode arch=compute_86,code=sm_86 answer.cu")
        )
