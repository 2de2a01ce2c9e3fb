{
  global: hip[A-Z]*; ptxd_test_gpu_*;
  local: *;
};
