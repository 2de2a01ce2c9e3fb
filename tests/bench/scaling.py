"""How compile time grows with a kernel's length, and how it shrinks with a second worker."""

import sys
import tempfile
from pathlib import Path

from daemon import Daemon, time_cold

# Each is one step of a kernel, and is repeated with another {i} and {offset}.
SHAPES = {
    "arithmetic": """
        fma.rn.f32 %x, %x, %y, {i}.5; mad.lo.s32 %n, %n, {i}, %t; cvt.rn.f32.s32 %z, %n;
        max.f32 %y, %y, %z; xor.b32 %t, %t, %n;""",
    "memory": """
        ld.global.f32 %z, [%a+{offset}]; fma.rn.f32 %x, %x, %z, %y; st.shared.f32 [%s+{offset}], %x;
        add.f32 %y, %y, %z; st.global.f32 [%b+{offset}], %y;""",
    "branches": """
        setp.lt.f32 %p, %x, {i}.5; @%p bra skip{i}; ld.global.f32 %z, [%a+{offset}];
        fma.rn.f32 %x, %x, %z, %y; skip{i}: add.f32 %y, %y, %x;""",
    "shuffles": """
        shfl.sync.bfly.b32 %z, %x, 4, 31, -1; setp.lt.f32 %p, %z, %x; selp.f32 %y, %z, %y, %p;
        fma.rn.f32 %x, %x, %y, {i}.5; @%p st.shared.f32 [%s+{offset}], %y;""",
}
# A step is five instructions. The corpus's kernels have 1,400 on average.
SHORT, LONG = 300, 3000
TARGETS = ["gfx90a", "gfx1100"]


def kernel(step: str, count: int) -> str:
    body = "".join(step.format(i=i + 1, offset=i * 132 % 32768) for i in range(count))
    return f""".version 8.0\n.target sm_80\n.address_size 64
    .entry k(.param .u64 a, .param .u64 b) {{
        .reg .pred %p; .reg .f32 %x, %y, %z; .reg .b32 %n, %t, %s; .reg .b64 %a, %b, %w;
        .shared .align 4 .b8 tile[36864];
        mov.u32 %t, %tid.x; mul.wide.u32 %w, %t, 4; mov.u32 %s, tile; mad.lo.u32 %s, %t, 4, %s;
        ld.param.u64 %a, [a]; add.u64 %a, %a, %w; ld.param.u64 %b, [b]; add.u64 %b, %b, %w;
        ld.global.f32 %x, [%a]; ld.global.f32 %y, [%b]; ld.global.u32 %n, [%b+4];
        {body}
        bar.sync 0; ld.shared.f32 %z, [%s+4]; fma.rn.f32 %x, %x, %y, %z; st.global.f32 [%b], %x;
    }}"""


def length() -> None:
    print(f"Seconds for a kernel of {5 * SHORT} instructions and for one of {5 * LONG}")
    with tempfile.TemporaryDirectory() as folder:
        ptx = Path(folder, "kernel.ptx")
        for name, step in SHAPES.items():
            for target in TARGETS:
                seconds = []
                for count in SHORT, LONG:
                    ptx.write_text(kernel(step, count))
                    seconds.append(time_cold(ptx, target))
                short, long = seconds
                print(f"{name:12}{target:8}{short:7.2f}{long:7.2f}{long / short:7.1f}x", flush=True)


def workers(ptx: Path) -> None:
    seconds = []
    for count in 1, 2:
        with Daemon(workers=count) as daemon:
            seconds.append(daemon.time_translate(ptx, "gfx1100"))
    one, two = seconds
    print(f"llama.cpp/031: {one:.1f} s with one worker, {two:.1f} s with two, {one / two:.2f}x")


if __name__ == "__main__":
    length()
    workers(Path(sys.argv[1], "llama.cpp/031.ptx"))
