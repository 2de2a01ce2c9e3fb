// Every public function of cuBLASLt 12 and 13.
//
//   CALL    name, and the function behind it
//   LACKED  says its name, and returns CUBLAS_STATUS_NOT_SUPPORTED
//
// clang-format off
CALL(cublasLtCreate, CreateHandle)
CALL(cublasLtDestroy, DestroyHandle)
CALL(cublasLtGetStatusName, StatusName)
CALL(cublasLtGetStatusString, StatusString)
CALL(cublasLtGetVersion, GetVersion)
CALL(cublasLtGetCudartVersion, GetCudartVersion)
CALL(cublasLtGetProperty, GetProperty)
CALL(cublasLtHeuristicsCacheGetCapacity, GetCapacity)
CALL(cublasLtHeuristicsCacheSetCapacity, SetCapacity)
CALL(cublasLtDisableCpuInstructionsSetMask, SetInstructionMask)

CALL(cublasLtMatmul, Matmul)
CALL(cublasLtMatrixTransform, Transform)

// Descriptors.
CALL(cublasLtMatrixLayoutCreate, Create<Layout, cudaDataType, uint64_t, uint64_t, int64_t>)
CALL(cublasLtMatrixLayoutInit_internal, Init<Layout, cudaDataType, uint64_t, uint64_t, int64_t>)
CALL(cublasLtMatrixLayoutDestroy, Destroy)
CALL(cublasLtMatrixLayoutSetAttribute, SetAttribute<Layout>)
CALL(cublasLtMatrixLayoutGetAttribute, GetAttribute<Layout>)
CALL(cublasLtMatmulDescCreate, Create<MatmulDesc, cublasComputeType_t, cudaDataType>)
CALL(cublasLtMatmulDescInit_internal, Init<MatmulDesc, cublasComputeType_t, cudaDataType>)
CALL(cublasLtMatmulDescDestroy, Destroy)
CALL(cublasLtMatmulDescSetAttribute, SetAttribute<MatmulDesc>)
CALL(cublasLtMatmulDescGetAttribute, GetAttribute<MatmulDesc>)
CALL(cublasLtMatrixTransformDescCreate, Create<TransformDesc, cudaDataType>)
CALL(cublasLtMatrixTransformDescInit_internal, Init<TransformDesc, cudaDataType>)
CALL(cublasLtMatrixTransformDescDestroy, Destroy)
CALL(cublasLtMatrixTransformDescSetAttribute, SetAttribute<TransformDesc>)
CALL(cublasLtMatrixTransformDescGetAttribute, GetAttribute<TransformDesc>)
CALL(cublasLtMatmulPreferenceCreate, Create<Preference>)
CALL(cublasLtMatmulPreferenceInit_internal, Init<Preference>)
CALL(cublasLtMatmulPreferenceDestroy, Destroy)
CALL(cublasLtMatmulPreferenceSetAttribute, SetAttribute<Preference>)
CALL(cublasLtMatmulPreferenceGetAttribute, GetAttribute<Preference>)
CALL(cublasLtEmulationDescCreate, Create<EmulationDesc>)
CALL(cublasLtEmulationDescInit_internal, Init<EmulationDesc>)
CALL(cublasLtEmulationDescDestroy, Destroy)
CALL(cublasLtEmulationDescSetAttribute, SetAttribute<EmulationDesc>)
CALL(cublasLtEmulationDescGetAttribute, GetAttribute<EmulationDesc>)

// Algorithms.
CALL(cublasLtMatmulAlgoGetHeuristic, GetHeuristic)
CALL(cublasLtMatmulAlgoGetIds, GetAlgorithmIds)
CALL(cublasLtMatmulAlgoInit, InitAlgorithm)
CALL(cublasLtMatmulAlgoCheck, CheckAlgorithm)
CALL(cublasLtMatmulAlgoCapGetAttribute, GetCapability)
CALL(cublasLtMatmulAlgoConfigSetAttribute, SetAttribute<Algorithm>)
CALL(cublasLtMatmulAlgoConfigGetAttribute, GetAttribute<Algorithm>)

// The log, which can only be off.
CALL(cublasLtLoggerSetLevel, SetLogLevel)
CALL(cublasLtLoggerSetMask, SetLogLevel)
CALL(cublasLtLoggerForceDisable, DisableLog)
LACKED(cublasLtLoggerSetCallback)
LACKED(cublasLtLoggerSetFile)
LACKED(cublasLtLoggerOpenFile)
