// The exported symbols that we call, with their parameters as cuda.h and cublas_api.h declare them. Each returns a status.

export const DRIVER_SIGNATURES = {
  cuGetErrorName: "CUresult, const char **",
  cuGetErrorString: "CUresult, const char **",
  cuInit: "unsigned int",
  cuDriverGetVersion: "int *",
  cuDeviceGetCount: "int *",
  cuDeviceGet: "CUdevice *, int",
  cuDeviceGetUuid: "CUuuid *, CUdevice",
  cuDeviceGetPCIBusId: "char *, int, CUdevice",
  cuDeviceGetAttribute: "int *, CUdevice_attribute, CUdevice",
  cuDeviceCanAccessPeer: "int *, CUdevice, CUdevice",
  cuDevicePrimaryCtxRetain: "CUcontext *, CUdevice",
  cuCtxSetCurrent: "CUcontext",
  cuCtxSynchronize: "",
  cuCtxEnablePeerAccess: "CUcontext, unsigned int",
  cuMemGetInfo_v2: "size_t *, size_t *",
  cuMemAlloc_v2: "CUdeviceptr *, size_t",
  cuMemFree_v2: "CUdeviceptr",
  cuMemHostAlloc: "void **, size_t, unsigned int",
  cuMemFreeHost: "void *",
  cuMemsetD8_v2: "CUdeviceptr, unsigned char, size_t",
  cuMemcpyHtoD_v2: "CUdeviceptr, const void *, size_t",
  cuMemcpyDtoH_v2: "void *, CUdeviceptr, size_t",
  cuMemcpyHtoDAsync_v2: "CUdeviceptr, const void *, size_t, CUstream",
  cuMemcpyDtoHAsync_v2: "void *, CUdeviceptr, size_t, CUstream",
  cuMemcpyDtoDAsync_v2: "CUdeviceptr, CUdeviceptr, size_t, CUstream",
  cuMemcpyPeerAsync: "CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream",
  cuModuleLoadData: "CUmodule *, const void *",
  cuModuleGetFunction: "CUfunction *, CUmodule, const char *",
  cuLaunchKernel:
    "CUfunction, unsigned int, unsigned int, unsigned int, unsigned int, unsigned int, unsigned int, unsigned int, CUstream, void **, void **",
  cuEventCreate: "CUevent *, unsigned int",
  cuEventRecord: "CUevent, CUstream",
  cuEventSynchronize: "CUevent",
  // Its _v2 came with CUDA 12.8. Every driver has this one.
  cuEventElapsedTime: "float *, CUevent, CUevent",
} as const;

const geam = (type: string): string =>
  `cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, const ${type} *, const ${type} *, int, ` +
  `const ${type} *, const ${type} *, int, ${type} *, int`;

export type BlasFunction =
  | "cublasGetProperty"
  | "cublasCreate_v2"
  | "cublasSetMathMode"
  | "cublasSetWorkspace_v2"
  | "cublasGemmEx"
  | "cublasSgeam"
  | "cublasDgeam";

export const BLAS_SIGNATURES: Record<BlasFunction, string> = {
  cublasGetProperty: "libraryPropertyType, int *",
  cublasCreate_v2: "cublasHandle_t *",
  cublasSetMathMode: "cublasHandle_t, cublasMath_t",
  cublasSetWorkspace_v2: "cublasHandle_t, void *, size_t",
  cublasGemmEx:
    "cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void *, " +
    "const void *, cudaDataType, int, const void *, cudaDataType, int, const void *, " +
    "void *, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t",
  cublasSgeam: geam("float"),
  cublasDgeam: geam("double"),
};

/** By their names in the headers. */
export const CONSTANTS = {
  CUDA_ERROR_OUT_OF_MEMORY: 2,
  CUDA_ERROR_STUB_LIBRARY: 34,
  CUDA_ERROR_DEVICE_UNAVAILABLE: 46,
  CUDA_ERROR_NO_DEVICE: 100,
  CUDA_ERROR_NO_BINARY_FOR_GPU: 209,
  CUDA_ERROR_ECC_UNCORRECTABLE: 214,
  CUDA_ERROR_INVALID_PTX: 218,
  CUDA_ERROR_JIT_COMPILER_NOT_FOUND: 221,
  CUDA_ERROR_UNSUPPORTED_PTX_VERSION: 222,
  CUDA_ERROR_JIT_COMPILATION_DISABLED: 223,
  CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED: 704,
  CUDA_ERROR_TOO_MANY_PEERS: 711,
  CUDA_ERROR_SYSTEM_NOT_READY: 802,
  CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: 803,
  CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: 804,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: 16,
  CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: 37,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: 76,
  CU_EVENT_DEFAULT: 0,
  MAJOR_VERSION: 0,
  MINOR_VERSION: 1,
  PATCH_LEVEL: 2,
  CUDA_R_32F: 0,
  CUDA_R_64F: 1,
  CUDA_R_16F: 2,
  CUDA_R_16BF: 14,
  CUBLAS_OP_N: 0,
  CUBLAS_OP_T: 1,
  CUBLAS_COMPUTE_32F: 68,
  CUBLAS_COMPUTE_64F: 70,
  CUBLAS_COMPUTE_32F_FAST_TF32: 77,
  CUBLAS_GEMM_DEFAULT: -1,
  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION: 16,
  CUBLAS_STATUS_NOT_INITIALIZED: 1,
  CUBLAS_STATUS_ALLOC_FAILED: 3,
  CUBLAS_STATUS_INVALID_VALUE: 7,
  CUBLAS_STATUS_ARCH_MISMATCH: 8,
  CUBLAS_STATUS_MAPPING_ERROR: 11,
  CUBLAS_STATUS_EXECUTION_FAILED: 13,
  CUBLAS_STATUS_INTERNAL_ERROR: 14,
  CUBLAS_STATUS_NOT_SUPPORTED: 15,
} as const;
