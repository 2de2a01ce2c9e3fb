/* The ptxd SDK: turns NVIDIA PTX into AMD GPU code objects by asking a ptxd daemon.
 *
 * Threads: any handle may be used from many threads at once, except while it is being destroyed.
 * Handles keep what they need alive, so they may be destroyed in any order. Destroying NULL does
 * nothing. Handles stay usable in the child of a fork.
 *
 * Compatibility: an options struct starts with its own size, and zero is the default of every other
 * field. A struct that the library returns may gain fields at its end, so never copy or allocate
 * one. It, and all that it points to, lives as long as the handle that it came from.
 */
#ifndef PTXD_H_
#define PTXD_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions may add values. Treat an unknown one as PTXD_ERROR_INTERNAL. */
typedef enum ptxd_status {
  PTXD_OK = 0,
  /* The PTX is wrong, or uses something that cannot be translated. */
  PTXD_ERROR_REFUSED = 1,
  /* The call is wrong: a null pointer, an unknown target, a malformed address. */
  PTXD_ERROR_INVALID_ARGUMENT = 2,
  /* No daemon answered, and the local cache lacks it. A later call tries again. */
  PTXD_ERROR_UNAVAILABLE = 3,
  PTXD_ERROR_OUT_OF_MEMORY = 4,
  /* The input may not be at fault: a compiler crashed or passed a limit, say. */
  PTXD_ERROR_INTERNAL = 5,
  /* The daemon does not accept the token or certificate, or their role may not compile. */
  PTXD_ERROR_DENIED = 6
} ptxd_status;

/* Why this thread's last failed call failed. For PTX it is one or more diagnostics of the form
 * "file:line:column: error: ...". Never NULL. Valid until the thread's next failed call. */
const char* ptxd_last_error(void);

/* ---- Clients ---- */

typedef struct ptxd_client ptxd_client;

typedef struct ptxd_client_options {
  size_t struct_size;
  /* "HOST:PORT" or "unix:PATH", or several with commas between. Default: $PTXD_SERVER, or else
   * the user's private daemon, which is started when needed. */
  const char* server;
  /* For the local cache and the private daemon. Default: $PTXD_CACHE_DIR, $XDG_CACHE_HOME/ptxd or
   * ~/.cache/ptxd. */
  const char* cache_dir;
} ptxd_client_options;

/* Contacts nothing and starts nothing. `options` may be NULL. */
ptxd_status ptxd_client_create(const ptxd_client_options* options, ptxd_client** client);
void ptxd_client_destroy(ptxd_client* client);

/* ---- Modules ---- */

typedef struct ptxd_module ptxd_module;

/* The caller keeps the PTX alive and unchanged until the module is destroyed, and it is not copied.
 */
#define PTXD_MODULE_BORROW 1u

typedef struct ptxd_module_options {
  size_t struct_size;
  /* The file name in diagnostics. Default: "<ptx>". */
  const char* name;
  /* PTXD_MODULE_* */
  uint64_t flags;
} ptxd_module_options;

/* Contacts nothing. The text is hashed once, when first needed. `options` may be NULL. */
ptxd_status ptxd_module_create(ptxd_client* client, const void* ptx, size_t size,
                               const ptxd_module_options* options, ptxd_module** module);
void ptxd_module_destroy(ptxd_module* module);

typedef struct ptxd_manifest_kernel {
  const char* name;
  /* Why it cannot be translated for any target, or NULL. If set, ignore the fields below. */
  const char* diagnostics;
  /* Kernels with the same unit are compiled, and come back, together. */
  uint32_t unit;
  /* Nonzero if it is in the PTXD_LINKAGE_RESIDENT object. */
  uint32_t resident;
} ptxd_manifest_kernel;

/* A module-scope variable in global or constant memory. */
typedef struct ptxd_manifest_variable {
  const char* name;
  uint64_t size;
  uint32_t managed;
} ptxd_manifest_variable;

/* What a module holds. None of it depends on the target. */
typedef struct ptxd_manifest {
  size_t kernel_count;
  const ptxd_manifest_kernel* const* kernels;
  size_t variable_count;
  const ptxd_manifest_variable* const* variables;
  /* Nonzero if there is a PTXD_LINKAGE_RESIDENT object to ask for. */
  uint32_t has_resident_unit;
  /* 88 for `.version 8.8`, and 80 for `.target sm_80`. */
  uint32_t ptx_version;
  uint32_t sm_version;
} ptxd_manifest;

/* Generates no code, and is fetched only once. An error that fails the whole module, such as
 * one of syntax, gives PTXD_ERROR_REFUSED. The manifest belongs to the module. */
ptxd_status ptxd_module_get_manifest(ptxd_module* module, const ptxd_manifest** manifest);

/* ---- Translation ---- */

/* How warps run on targets that have only waves of 64. */
enum { PTXD_WAVE_MODE_AUTO = 0, PTXD_WAVE_MODE_PAIRED = 1, PTXD_WAVE_MODE_SPARSE = 2 };

enum {
  /* The object holds the module's variables. Any HIP program can load it. */
  PTXD_LINKAGE_STANDALONE = 0,
  /* It holds the named kernels alone. The loader fills its import tables with the addresses that
   * the variables have in the PTXD_LINKAGE_RESIDENT object. */
  PTXD_LINKAGE_IMPORTING = 1,
  /* It holds the variables, and the kernels that the manifest marks as resident. */
  PTXD_LINKAGE_RESIDENT = 2
};

enum { PTXD_FORMAT_HSACO = 0, PTXD_FORMAT_LLVM = 1, PTXD_FORMAT_ASM = 2 };

/* If the daemon lacked this object, its spare workers then compile the rest of the module. */
#define PTXD_TRANSLATE_COMPILE_AHEAD 1u

typedef struct ptxd_translate_options {
  size_t struct_size;
  /* Required: "gfx90a", "gfx90a:sramecc+:xnack-" or "amdgcn-amd-amdhsa--gfx90a". */
  const char* target;
  /* Default: all of them. */
  const char* const* kernels;
  size_t kernel_count;
  /* PTXD_WAVE_MODE_* */
  uint32_t wave_mode;
  /* PTXD_LINKAGE_* */
  uint32_t linkage;
  /* PTXD_FORMAT_* */
  uint32_t format;
  /* PTXD_TRANSLATE_* */
  uint32_t flags;
} ptxd_translate_options;

enum {
  PTXD_LAYOUT_WAVE32 = 0,
  /* Two warps in a wave of 64. */
  PTXD_LAYOUT_PAIRED = 1,
  /* One warp in the low half of a wave of 64. Launch with the block's x doubled. */
  PTXD_LAYOUT_SPARSE = 2
};

typedef struct ptxd_object_kernel {
  const char* name;
  /* The parameters lie as they do on NVIDIA GPUs. */
  size_t parameter_count;
  const uint32_t* parameter_offsets;
  const uint32_t* parameter_sizes;
  /* PTXD_LAYOUT_* */
  uint32_t layout;
  uint32_t uses_dynamic_shared;
  /* The most threads in a block, before any doubling. */
  uint32_t max_threads;
  /* From `.reqntid`. Zeros if any shape will do. */
  uint32_t required_block[3];
  /* The static shared and the constant memory that the PTX declares, without what ptxd adds. */
  uint32_t shared_bytes;
  uint32_t constant_bytes;
  /* Zero unless it has a small form, and then the most threads in a block of that. */
  uint32_t small_block_threads;
  /* Zero unless it has a device form. These are offsets of pointers in the parameters. */
  size_t atomic_pointer_count;
  const uint32_t* atomic_pointers;
} ptxd_object_kernel;

/* The same object may hold faster forms of a kernel, whose names end with these suffixes. A loader
 * is free to ignore them. The small form has more registers, where the kernel itself spills. */
#define PTXD_SMALL_SUFFIX ".small"
/* The device form has the hardware's atomics, where the kernel has loops that are right on host
 * memory too. Its parameters go on, at a multiple of 8 bytes, with a range for each of
 * `atomic_pointers`: memory of the GPU that runs it, or zeros. Atomics outside stay loops. */
#define PTXD_DEVICE_SUFFIX ".device"

typedef struct ptxd_device_range {
  uint64_t start;
  uint64_t size;
} ptxd_device_range;

/* A kernel that uses dynamic shared memory has a second form, whose name ends with this suffix, for
 * blocks that need more than a workgroup's LDS. It is compiled when asked for by name, except that
 * a resident kernel's is in the resident object. Launch it with all of the LDS, and with one more
 * parameter. */
#define PTXD_OVERFLOW_SUFFIX ".overflow"
#define PTXD_OVERFLOW_SLOT_HEADER_BYTES 256

typedef struct ptxd_overflow_parameter {
  /* Device memory, zeroed once, which any number of launches may share. Each running block takes a
   * slot, so there must be one for each that the GPU can hold. */
  uint64_t slots;
  uint32_t slot_count;
  /* A multiple of 256, with room for the header and `bytes`. */
  uint32_t slot_bytes;
  /* The shared memory that LDS does not hold. */
  uint64_t bytes;
} ptxd_overflow_parameter;

/* An object that can fail an assertion has a 64-bit variable of this name. While that is zero, a
 * failure traps. Set to the address of a 32-bit word, it writes 1 there and ends only its wave. */
#define PTXD_ASSERT_FLAG_SYMBOL "__ptxd_assert_flag"

/* Another such variable. Set to the address of PTXD_ASSERT_TEXT_BYTES of host memory, the first
 * failure writes a line of text there, with a final NUL, before it sets the flag. */
#define PTXD_ASSERT_TEXT_SYMBOL "__ptxd_assert_text"
#define PTXD_ASSERT_TEXT_BYTES 4096

/* And one that 128-bit atomics need, or they trap. Set it to the address of PTXD_LOCK_COUNT zeroed
 * 32-bit words of device memory, the same for all objects on a GPU. */
#define PTXD_LOCKS_SYMBOL "__ptxd_locks"
#define PTXD_LOCK_COUNT 4096

/* An array of 64-bit addresses, under `symbol`, through which kernels reach module variables. */
typedef struct ptxd_object_import_table {
  const char* symbol;
  size_t variable_count;
  const char* const* variables;
  /* Zero if the loader must fill it before a launch. */
  uint32_t filled;
} ptxd_object_import_table;

typedef struct ptxd_object_failure {
  const char* kernel;
  const char* diagnostics;
} ptxd_object_failure;

typedef struct ptxd_object {
  /* Aligned for hipModuleLoadData, and followed by a NUL that `size` does not count. */
  const void* data;
  size_t size;
  /* Nonzero if nothing was compiled for this call. */
  uint32_t cached;
  /* How the code object describes itself. Empty for the text formats. */
  size_t kernel_count;
  const ptxd_object_kernel* const* kernels;
  size_t import_table_count;
  const ptxd_object_import_table* const* import_tables;
  /* The kernels that were asked for and are not in it. */
  size_t failure_count;
  const ptxd_object_failure* const* failures;
} ptxd_object;

/* Blocks until the object is there. If some kernels fail and others do not, the status is
 * PTXD_ERROR_REFUSED and `*object` holds the rest. After any other failure it is NULL. So destroy
 * it whatever the status. */
ptxd_status ptxd_module_translate(ptxd_module* module, const ptxd_translate_options* options,
                                  ptxd_object** object);
void ptxd_object_destroy(ptxd_object* object);

#ifdef __cplusplus
}
#endif

#endif /* PTXD_H_ */
