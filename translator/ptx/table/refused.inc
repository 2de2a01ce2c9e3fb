PTX_SECTION("Refused")

PTX_REFUSED("mma", "block_scale", "block-scaled mma", "Build for sm_89 or below.")
PTX_REFUSED("mma", "kind::f8f6f4", "mma with .kind", "Build for sm_89 or below.")
PTX_REFUSED("ldmatrix", "m16n16|m8n16", "matrices of bytes", "Build for sm_90 or below.")
PTX_REFUSED("stmatrix", "m16n8", "matrices of bytes", "Build for sm_90 or below.")
PTX_REFUSED("wgmma", "", "wgmma", "Build for sm_80 to get mma.sync instead.")
PTX_REFUSED("tcgen05", "", "tcgen05", "Build for sm_80 to get mma.sync instead.")

PTX_REFUSED("cp", "tensor", "tensor copies", "Build for sm_80 to get cp.async instead.")
PTX_REFUSED("tensormap", "", "tensor copies", "Build for sm_80 to get cp.async instead.")
PTX_REFUSED("", "tensormap|tensormap::generic", "tensor copies", "Build for sm_80 to get cp.async instead.")

PTX_REFUSED("multimem", "", "multimem", "Address the memory of each GPU by itself.")

PTX_REFUSED("barrier.cluster", "", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED("mapa", "", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED("getctarank", "", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED("clusterlaunchcontrol", "", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED("st.async", "", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED("red.async", "", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED("", "shared::cluster|multicast::cluster", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED_DIRECTIVE("reqnctapercluster", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED_DIRECTIVE("explicitcluster", "clusters", "Build for sm_80, which has no clusters.")
PTX_REFUSED_DIRECTIVE("blocksareclusters", "clusters", "Build for sm_80, which has no clusters.")

// The device runtime: cudaLaunchDevice, cudaGetParameterBuffer, cudaStreamCreateWithFlags and so on.
PTX_REFUSED_FUNCTION("cuda", "device-side launch", "Launch kernels from the host.")
PTX_REFUSED_FUNCTION("__cudaCDP", "device-side launch", "Launch kernels from the host.")
PTX_REFUSED_FUNCTION("__cuda_syscall_aligned_malloc", "aligned device malloc", "Call malloc for more bytes, and align the pointer.")
PTX_REFUSED_FUNCTION("__cuda_syscall", "driver system calls", "Only printf, assert, malloc and free are supplied.")
PTX_REFUSED_FUNCTION("__nv_", "libdevice", "Link libdevice into the module before it becomes PTX.")
