// The instruction table. The parser, the lowering, the support matrix and the tests all read it.
// Define the macros that you need before including it. The others default to nothing.
//
// PTX_SECTION("Title")
//   A heading in the support matrix.
// PTX_SET("name", "a|b|c")
//   Lets later rows write `$name` for these alternatives.
// PTX_FORM(Handler, "opcode", "modifiers", "operands", "effects")
//   An instruction that ptxd::lower::Lower<Handler> translates. Rows may share a handler. The first
//   row whose modifiers match is taken. The opcode may hold dots, and the longest one is tried first.
// PTX_REFUSED("opcode", "words", "cause", "hint")
//   Refuses every spelling that starts with the opcode and has one of the words (`a|b`), or any at
//   all if there are none. It is consulted when no form matches. An empty opcode fits any.
// PTX_SPECIAL("tid.x", kU32)
// PTX_REFUSED_SPECIAL("clusterid", "cause", "hint")
//   Special registers. A refusal covers the components too.
// PTX_REFUSED_DIRECTIVE("explicitcluster", "cause", "hint")
//   A kernel's directive.
// PTX_REFUSED_FUNCTION("cuda", "cause", "hint")
//   Functions that are declared and not defined, by the start of their names.
//
// Modifiers are groups, separated by spaces. `a|b` needs one of the words, and `[a|b]` at most one.
// Types must come in the row's order. Other words may come in any order, and fill the first free
// group that has them. A row admits no spelling that the ISA forbids, so write several rows where
// the groups depend on each other.
//
// Operands are separated by commas:
//   T0 .. T3    a source of the instruction's first .. fourth type: a register of that size, an
//               immediate, a special register, or the address of a variable or function
//   W0          the same, of twice the first type's width
//   u32, pred   the same, of that type. A predicate may be negated
//   =T0         a destination: a register or `_`
//   =T0|pred    a destination that may be followed by `|p`. They become two operands
//   T0+         the register may be wider than the type, as for ld, st and cvt
//   T0*4        a list of four. `*1` takes a scalar with or without braces
//   T0*2..      the same, or a longer one of two or four whose rest is ignored
//   T0*V        a list as long as a modifier .v2, .v4, .v8, .x1, .x2 or .x4 says, else as `*1`
//   T0*P        a scalar, or a list of two or four parts that make up the type, as for mov
//   T0*V_       the same, and its sources may be the sink `_`
//   u32/pred    a source of that type, or a predicate register
//   policy      a b64 cache policy, written last and only with .L2::cache_hint
//   u32.sel     a video operand: it may have a selector and a minus sign
//   T0?         may be left out. Optional operands are filled from the left, passing over one
//               that does not fit while later ones can take what is written
//   imm         an integer constant, as u32. `imm(4|8|16)` and `imm(0..15)` limit its value
//   addr        an address in brackets. A variable in it must be in the state space that the
//               instruction names; if it names none, the variable's own space applies
//   handle      a texture, sampler or surface: its variable, or a 64-bit register. It and the
//               operands after it may be in brackets
//   depth       the value of a depth compare, which is refused
//   label       a label
//   labels      the name of a `.branchtargets` list, which becomes a list of labels
//   call        all of a call. It becomes three operands: results, callee and arguments
//
// Effects may be left out. They are the words of effects.h, separated by spaces. `polls:cg|cv` has
// the effect only in a spelling with one of those modifiers.

#ifndef PTX_SECTION
#define PTX_SECTION(title)
#endif
#ifndef PTX_SET
#define PTX_SET(name, words)
#endif
#ifndef PTX_FORM
#define PTX_FORM(handler, ...)
#endif
#ifndef PTX_REFUSED
#define PTX_REFUSED(opcode, words, cause, hint)
#endif
#ifndef PTX_SPECIAL
#define PTX_SPECIAL(name, type)
#endif
#ifndef PTX_REFUSED_SPECIAL
#define PTX_REFUSED_SPECIAL(name, cause, hint)
#endif
#ifndef PTX_REFUSED_DIRECTIVE
#define PTX_REFUSED_DIRECTIVE(name, cause, hint)
#endif
#ifndef PTX_REFUSED_FUNCTION
#define PTX_REFUSED_FUNCTION(prefix, cause, hint)
#endif

#include "translator/ptx/table/integer.inc"
#include "translator/ptx/table/video.inc"
#include "translator/ptx/table/float.inc"
#include "translator/ptx/table/convert.inc"
#include "translator/ptx/table/memory.inc"
#include "translator/ptx/table/atomic.inc"
#include "translator/ptx/table/texture.inc"
#include "translator/ptx/table/control.inc"
#include "translator/ptx/table/warp.inc"
#include "translator/ptx/table/barrier.inc"
#include "translator/ptx/table/matrix.inc"
#include "translator/ptx/table/special_registers.inc"
#include "translator/ptx/table/refused.inc"

#undef PTX_SECTION
#undef PTX_SET
#undef PTX_FORM
#undef PTX_REFUSED
#undef PTX_SPECIAL
#undef PTX_REFUSED_SPECIAL
#undef PTX_REFUSED_DIRECTIVE
#undef PTX_REFUSED_FUNCTION
