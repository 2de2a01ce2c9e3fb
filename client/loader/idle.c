// The audit module for 32-bit programs, which have no CUDA.
unsigned la_version(unsigned version) { return version != 0; }
