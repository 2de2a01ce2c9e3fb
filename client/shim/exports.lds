{
  global: cu[A-Z]*; ptxdShim*;
  local: *;
};
