PTX_SECTION("Textures")
// The operands are the texels, the texture, a sampler, the coordinates, what selects the level, and
// the offsets. `coordinates` has a layer or a sample first, if there is one.
#define PTX_TEX_RESULTS(modifiers, ctype, operands)                                                          \
  PTX_FORM(Tex, "tex", modifiers " v4 u32|s32|f16|f32 " ctype, "=T0*4|pred, handle, handle?, " operands) \
  PTX_FORM(Tex, "tex", modifiers " v2 f16x2 " ctype, "=T0*2|pred, handle, handle?, " operands)
#define PTX_TEX(geometry, ctype, coordinates, gradient, rest)                \
  PTX_TEX_RESULTS("[base] " geometry, ctype, coordinates rest)               \
  PTX_TEX_RESULTS("level " geometry, ctype, coordinates ", T1" rest)         \
  PTX_TEX_RESULTS("grad " geometry, ctype, coordinates ", " gradient ", " gradient rest)
PTX_TEX("1d", "s32|f32", "T1*1..", "f32*1", ", s32*1?, depth?")
PTX_TEX("2d", "s32|f32", "T1*2..", "f32*2", ", s32*2?, depth?")
PTX_TEX("3d", "s32|f32", "T1*4", "f32*4", ", s32*4?")
PTX_TEX("a1d", "s32|f32", "b32*2..", "f32*1", ", s32*1?, depth?")
PTX_TEX("a2d", "s32|f32", "b32*4", "f32*2", ", s32*2?, depth?")
PTX_TEX("cube|acube", "f32", "b32*4", "f32*4", ", depth?")
PTX_TEX_RESULTS("[base] 2dms|a2dms", "s32", "b32*4, s32*2?")
#undef PTX_TEX
#undef PTX_TEX_RESULTS
PTX_FORM(Tld4, "tld4", "r|g|b|a 2d v4 u32|s32|f32 f32", "=T0*4|pred, handle, handle?, T1*2.., s32*2?, depth?")
PTX_FORM(Tld4, "tld4", "r|g|b|a a2d v4 u32|s32|f32 f32", "=T0*4|pred, handle, handle?, b32*4, s32*2?, depth?")
PTX_FORM(Tld4, "tld4", "r|g|b|a cube|acube v4 u32|s32|f32 f32", "=T0*4|pred, handle, handle?, b32*4, depth?")
PTX_SET("image_query", "width|height|depth|channel_data_type|channel_order|array_size")
PTX_FORM(ImageQuery, "txq", "$image_query|normalized_coords|num_mipmap_levels|num_samples b32", "=T0, handle")
PTX_FORM(ImageQuery, "txq", "force_unnormalized_coords|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2 b32", "=T0, handle")
PTX_FORM(ImageQuery, "txq", "level width|height|depth b32", "=T0, handle, s32")
PTX_FORM(IsType, "istypep", "texref|samplerref|surfref", "=pred, u64")

PTX_SECTION("Surfaces")
PTX_SET("boundary", "trap|clamp|zero")
#define PTX_SURFACE_DATA(geometry, coordinates, data)                                                                    \
  PTX_FORM(SurfaceLoad, "suld.b", geometry " [ca|cg|cs|cv] " data " $boundary", "=T0+*V, handle, " coordinates, "polls:cg|cv") \
  PTX_FORM(SurfaceStore, "sust.b", geometry " [$store_cache] " data " $boundary", "handle, " coordinates ", T0+*V")
#define PTX_SURFACE(geometry, coordinates)                        \
  PTX_SURFACE_DATA(geometry, coordinates, "[v2] b8|b16|b32|b64")  \
  PTX_SURFACE_DATA(geometry, coordinates, "v4 b8|b16|b32")        \
  PTX_FORM(SurfaceStoreFormatted, "sust.p", geometry " [$store_cache] [v2|v4] b32 $boundary", "handle, " coordinates ", T0*V")
PTX_SURFACE("1d", "s32*1..")
PTX_SURFACE("2d|a1d", "s32*2..")
PTX_SURFACE("3d|a2d", "s32*4")
#undef PTX_SURFACE
#undef PTX_SURFACE_DATA
#define PTX_SURFACE_REDUCE_AS(opcode, operation, types)                                                  \
  PTX_FORM(SurfaceReduce, opcode, operation " 1d " types " $boundary", "handle, s32*1.., T0", "updates") \
  PTX_FORM(SurfaceReduce, opcode, operation " 2d " types " $boundary", "handle, s32*2.., T0", "updates") \
  PTX_FORM(SurfaceReduce, opcode, operation " 3d " types " $boundary", "handle, s32*4, T0", "updates")
PTX_SURFACE_REDUCE_AS("sured.b", "add", "u32|s32|u64")
PTX_SURFACE_REDUCE_AS("sured.b", "min|max", "u32|s32|u64|s64")
PTX_SURFACE_REDUCE_AS("sured.b", "and|or", "b32")
PTX_SURFACE_REDUCE_AS("sured.p", "add|and|or", "b32")
PTX_SURFACE_REDUCE_AS("sured.p", "min|max", "b32|b64")
#undef PTX_SURFACE_REDUCE_AS
PTX_FORM(ImageQuery, "suq", "$image_query|memory_layout b32", "=T0, handle")
