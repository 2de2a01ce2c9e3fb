/* Translates a PTX file with the SDK, and prints what the code object says about its kernels.
 *
 *   cc translate.c -I TREE/include -L TREE/lib -lptxd -Wl,-rpath,TREE/lib -o translate
 *   ./translate vectors.ptx gfx90a
 */
#include <fcntl.h>
#include <ptxd.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s FILE TARGET\n", argv[0]);
    return 2;
  }
  struct stat file;
  const void* ptx = MAP_FAILED;
  const int fd = open(argv[1], O_RDONLY);
  if (fd >= 0 && fstat(fd, &file) == 0) ptx = mmap(0, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (ptx == MAP_FAILED) {
    perror(argv[1]);
    return 1;
  }

  const ptxd_module_options source = {.struct_size = sizeof source, .name = argv[1]};
  const ptxd_translate_options options = {.struct_size = sizeof options, .target = argv[2]};
  ptxd_client* client = NULL;
  ptxd_module* module = NULL;
  ptxd_object* object = NULL;
  ptxd_status status = ptxd_client_create(NULL, &client);
  if (status == PTXD_OK) status = ptxd_module_create(client, ptx, file.st_size, &source, &module);
  if (status == PTXD_OK) status = ptxd_module_translate(module, &options, &object);

  if (status == PTXD_OK) {
    printf("%zu bytes, %s\n", object->size, object->cached ? "cached" : "compiled");
    for (size_t i = 0; i < object->kernel_count; ++i) {
      const ptxd_object_kernel* kernel = object->kernels[i];
      printf("%s takes %zu parameters\n", kernel->name, kernel->parameter_count);
    }
  } else {
    fprintf(stderr, "%s\n", ptxd_last_error());
  }
  ptxd_object_destroy(object);
  ptxd_module_destroy(module);
  ptxd_client_destroy(client);
  return status != PTXD_OK;
}
