{
  global: Ptxd_*;
  local: *;
};
