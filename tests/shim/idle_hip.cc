// See idle_hip.h.
extern "C" {

void* idle_hip_stream;

int hipModuleLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                          unsigned, void* stream, void**, void**) {
  idle_hip_stream = stream;
  return 0;
}

int hipGraphLaunch(void*, void* stream) {
  idle_hip_stream = stream;
  return 0;
}

}  // extern "C"
