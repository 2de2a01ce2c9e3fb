// The text of the file PTX as a fatbin called NAME, in the section where `ptxctl warm` looks.
  .section .nv_fatbin, "a"
  .balign 8
  .globl NAME
  .hidden NAME
NAME:
  .long 0xba55ed50
  .short 1, 16          // version, header size
  .quad 3f - 1f
1:
  .short 1, 0x101       // PTX, version
  .long 2f - 1b
  .quad 3f - 2f
  .long 0, 0, 0
  .long 10              // The lowest capability, since these kernels serve whichever is reported.
  .quad 0, 0, 0, 0
2:
  .incbin PTX
  .byte 0
  .balign 8
3:

  .section .note.GNU-stack, "", @progbits
