{
  global: ptxd_*;
  local: *;
};
