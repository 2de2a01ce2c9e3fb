{
  global: nvml[A-Z]*;
  local: *;
};
