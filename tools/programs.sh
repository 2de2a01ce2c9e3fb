# shellcheck shell=bash
# The real CUDA programs that the tests run. Sourced after tools/toolchain.sh.

# Prints the folder of the environment that has the program, and installs it first if it is missing.
program_environment() {
  local pins
  case $1 in
    llama | faiss) pins=llama ;;
    torch | triton) pins=torch ;;
    cupy | pycuda | numba) pins=cupy ;;
    nvcc | compilers) pins=nvcc ;;
    *)
      echo "dev: there is no program '$1'. Use llama, faiss, nvcc, compilers, torch, triton, cupy, pycuda or numba." >&2
      return 2
      ;;
  esac
  # The packages ask for NVIDIA's driver.
  CONDA_OVERRIDE_CUDA=12.9 environment $pins
}
