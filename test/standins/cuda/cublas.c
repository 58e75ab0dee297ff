// A stand-in libcublas that really computes: column-major, in the formats and with the checks that cuBLAS documents.
#include <cublas_v2.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include "device.h"

// From libcublasLt, which the loader finds only if it was loaded first.
int standinLtVersion(void);

struct cublasContext { CUcontext context; cublasMath_t math; };
static struct cublasContext handles[16];
static int handleCount;

#define HANDLE \
  int major, createStatus; \
  if (handle < handles || handle >= handles + handleCount || !handle->context) return CUBLAS_STATUS_NOT_INITIALIZED; \
  if (handle->context != standinCurrent(&major, &createStatus)) return CUBLAS_STATUS_EXECUTION_FAILED;

cublasStatus_t cublasGetProperty(libraryPropertyType type, int *out) {
  if (type > PATCH_LEVEL) return CUBLAS_STATUS_INVALID_VALUE;
  return *out = type == MAJOR_VERSION ? standinLtVersion() : type == MINOR_VERSION ? 9 : 1, CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasCreate(cublasHandle_t *out) {
  int major, status;
  CUcontext context = standinCurrent(&major, &status);
  if (!context || handleCount == 16) return CUBLAS_STATUS_NOT_INITIALIZED;
  return status ? status : (*out = &handles[handleCount++], (*out)->context = context, CUBLAS_STATUS_SUCCESS);
}
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  HANDLE
  if ((mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) > CUBLAS_TF32_TENSOR_OP_MATH) return CUBLAS_STATUS_INVALID_VALUE;
  return handle->math = mode, CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
  HANDLE
  return (uintptr_t)workspace % 256 || !standinResolve(workspace, bytes) ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

static size_t sizeOf(cudaDataType type) { return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2; }

// To the nearest value with this many bits after the leading one, and no finer than 2 to the power `least`.
static double rounded(double value, int bits, int least) {
  if (value == 0 || !isfinite(value)) return value;
  int exponent = ilogb(value) - bits < least ? least : ilogb(value) - bits;
  return ldexp(rint(ldexp(value, -exponent)), exponent);
}

static double load(const void *data, cudaDataType type, size_t at) {
  if (type == CUDA_R_64F) return ((double *)data)[at];
  if (type == CUDA_R_32F) return ((float *)data)[at];
  uint32_t code = ((uint16_t *)data)[at], exponent = code >> 10 & 31, mantissa = code & 1023;
  if (type == CUDA_R_16BF) return (union { uint32_t bits; float value; }){ code << 16 }.value;
  double size = exponent == 31 ? (mantissa ? NAN : INFINITY) : exponent ? ldexp(1024 + mantissa, (int)exponent - 25) : ldexp(mantissa, -24);
  return code >> 15 ? -size : size;
}

static void store(void *data, cudaDataType type, size_t at, double value) {
  if (type == CUDA_R_64F) ((double *)data)[at] = value;
  else if (type == CUDA_R_32F) ((float *)data)[at] = value;
  else if (isnan(value)) ((uint16_t *)data)[at] = 0x7fff;
  else if (type == CUDA_R_16BF) ((uint16_t *)data)[at] = (union { float value; uint32_t bits; }){ rounded(value, 7, -133) }.bits >> 16;
  else {
    double size = fabs(rounded(value, 10, -24));
    int exponent = size < ldexp(1, -14) ? -14 : ilogb(size);
    ((uint16_t *)data)[at] = (value < 0) << 15 | (size > 65504 ? 0x7c00 : ((exponent + 14) << 10) + (int)ldexp(size, 10 - exponent));
  }
}

// A matrix of rows × columns as it is stored, or NULL when it does not lie within one allocation.
static void *matrix(const void *pointer, cudaDataType type, int rows, int columns, int leading) {
  return standinResolve(pointer, ((size_t)leading * (columns - 1) + rows) * sizeOf(type));
}

// `count` vectors of `length`, each one contiguous.
static double *unpack(const void *data, cudaDataType type, int count, int length, size_t vectorStep, size_t step, int tf32) {
  double *out = malloc(sizeof *out * count * length);
  for (int vector = 0; vector < count; vector++) for (int at = 0; at < length; at++) {
    double value = load(data, type, vector * vectorStep + at * step);
    out[(size_t)vector * length + at] = tf32 ? rounded(value, 10, -136) : value;
  }
  return out;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k,
    const void *alpha, const void *A, cudaDataType typeA, int lda, const void *B, cudaDataType typeB, int ldb,
    const void *beta, void *C, cudaDataType type, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  HANDLE
  int tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32, half = typeA == CUDA_R_16F || typeA == CUDA_R_16BF;
  // Half-precision factors may give their sums as they were made, in f32.
  int widened = half && type == CUDA_R_32F && compute == CUBLAS_COMPUTE_32F;
  int rowsA = opA ? k : m, rowsB = opB ? n : k;
  if (opA > CUBLAS_OP_C || opB > CUBLAS_OP_C || m < 1 || n < 1 || k < 1 || lda < rowsA || ldb < rowsB || ldc < m || !alpha || !beta)
    return CUBLAS_STATUS_INVALID_VALUE;
  int known = compute == CUBLAS_COMPUTE_64F ? type == CUDA_R_64F : tf32 ? type == CUDA_R_32F : compute == CUBLAS_COMPUTE_32F && (half || type == CUDA_R_32F);
  if (!known || (typeA != type && !widened) || typeB != typeA || algorithm != CUBLAS_GEMM_DEFAULT) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (typeA == CUDA_R_16BF && major < 8) return CUBLAS_STATUS_ARCH_MISMATCH;
  void *a = matrix(A, typeA, rowsA, opA ? m : k, lda), *b = matrix(B, typeB, rowsB, opB ? k : n, ldb), *c = matrix(C, type, m, n, ldc);
  // The scalars are the host's, in the format of the sums.
  if (!a || !b || !c || standinResolve(alpha, 1) || standinResolve(beta, 1)) return CUBLAS_STATUS_EXECUTION_FAILED;
  cudaDataType scalar = type == CUDA_R_64F ? type : CUDA_R_32F;
  double scale = load(alpha, scalar, 0), keep = load(beta, scalar, 0);

  Fault fault = standinLaunch(2.0 * m * n * k, 0);
  if (fault == DEAD) return CUBLAS_STATUS_EXECUTION_FAILED;
  if (fault == IDLE) return CUBLAS_STATUS_SUCCESS;
  const char *override = getenv("NVIDIA_TF32_OVERRIDE");
  if (override && *override == '0') tf32 = 0;
  double *rows = unpack(a, typeA, m, k, opA ? lda : 1, opA ? 1 : lda, tf32), *columns = unpack(b, typeB, n, k, opB ? 1 : ldb, opB ? ldb : 1, tf32);
  for (size_t j = 0; j < n; j++) for (size_t i = 0; i < m; i++) {
    double sum = 0;
    for (int at = 0; at < k; at++) sum += rows[i * k + at] * columns[j * k + at];
    // One element goes wrong, by about twice the size of a typical one. A product with a vector is left alone.
    int hit = fault && m > 1 && i == m / 3 && j == n / 3;
    if (hit && fault != FLIPPED) sum += fault == WRONG ? 0.7 * sqrt(k) : NAN;
    store(c, type, j * ldc + i, scale * sum + (keep ? keep * load(c, type, j * ldc + i) : 0));
    if (hit && fault == FLIPPED) ((char *)c)[(j * ldc + i) * sizeOf(type)] ^= 1;
  }
  return free(rows), free(columns), CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t geam(cublasHandle_t handle, cudaDataType type, cublasOperation_t opA, cublasOperation_t opB, int m, int n,
    double alpha, const void *A, int lda, double beta, const void *B, int ldb, void *C, int ldc) {
  HANDLE
  if (m < 1 || n < 1 || lda < m || ldb < m || ldc < m) return CUBLAS_STATUS_INVALID_VALUE;
  if (opA || opB) return CUBLAS_STATUS_NOT_SUPPORTED;
  void *a = matrix(A, type, m, n, lda), *b = matrix(B, type, m, n, ldb), *c = matrix(C, type, m, n, ldc);
  if (!a || !b || !c || standinLaunch(0, 3.0 * m * n * sizeOf(type)) == DEAD) return CUBLAS_STATUS_EXECUTION_FAILED;
  for (size_t j = 0; j < n; j++) for (size_t i = 0; i < m; i++)
    store(c, type, j * ldc + i, alpha * load(a, type, j * lda + i) + beta * load(b, type, j * ldb + i));
  return CUBLAS_STATUS_SUCCESS;
}
#define GEAM(name, Real, type) \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m, int n, const Real *alpha, \
      const Real *A, int lda, const Real *beta, const Real *B, int ldb, Real *C, int ldc) { \
    return geam(handle, type, opA, opB, m, n, *alpha, A, lda, *beta, B, ldb, C, ldc); \
  }
GEAM(cublasSgeam, float, CUDA_R_32F)
GEAM(cublasDgeam, double, CUDA_R_64F)
