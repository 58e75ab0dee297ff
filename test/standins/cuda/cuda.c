// A stand-in libcuda.so.1 over the stand-in NVML's GPUs. README.md says what it checks and how it can be made to fail.
#include "device.h"
#include "kernel.h"
#include "../nvml/control.h"

// The header maps these to later versions. A driver exports both, and the engine calls the first.
#undef cuDeviceGetUuid
#undef cuEventElapsedTime

#define MIB 1048576ULL
#define MAX_EVENTS 1024
// Device memory is the host's, and a memory test of a pretended 80 GB would take it all.
#define MAX_BYTES (6144 * MIB)

// Work is done at once, but counts as queued until the host has waited for it.
struct CUctx_st { int gpu, retained, kernelFault, stuck; long launches, ptxLaunches, queued, awaited; double clock; size_t used; char peers[MAX_GPUS]; };
struct CUevent_st { CUcontext context; int recorded; double at; long queued; };
struct CUmod_st { int loaded; };
typedef struct { CUdeviceptr address; size_t bytes; char *data; CUcontext context; } Allocation;

static struct CUctx_st contexts[MAX_GPUS];
static struct CUevent_st events[MAX_EVENTS];
static __thread CUcontext current;
static int started, visible[MAX_GPUS], visibleCount, eventCount, allocationCount;
static Allocation *allocations;
static struct CUmod_st modules[MAX_GPUS];
static size_t heldBytes;
// How often anything has looked for device memory.
static long lookups;
// Above 32 bits, and never mapped: a device address that is used on the host crashes.
static CUdeviceptr nextAddress = 0x1f0000000000;
static struct { char *data; size_t bytes; } pinned[64];

#define STARTED if (!started) return CUDA_ERROR_NOT_INITIALIZED; reload();
#define DEVICE(device) STARTED if (device < 0 || device >= visibleCount) return CUDA_ERROR_INVALID_DEVICE;
#define CONTEXT STARTED \
  if (!current || !current->retained) return CUDA_ERROR_INVALID_CONTEXT; \
  if (gpus[current->gpu].lost) return CUDA_ERROR_UNKNOWN; \
  if (current->stuck) return current->stuck;
#define REQUIRE(condition) if (!(condition)) return CUDA_ERROR_INVALID_VALUE;
#define STREAM if (stream) return CUDA_ERROR_INVALID_HANDLE;
#define EVENT(event) if (event < events || event >= events + eventCount) return CUDA_ERROR_INVALID_HANDLE;

static int isContext(CUcontext context) { return context >= contexts && context < contexts + MAX_GPUS && context->retained; }

#define ERRORS(X) X(INVALID_VALUE, "invalid argument") X(OUT_OF_MEMORY, "out of memory") X(NOT_INITIALIZED, "initialization error") \
  X(INVALID_DEVICE, "invalid device ordinal") X(INVALID_CONTEXT, "invalid device context") X(INVALID_HANDLE, "invalid resource handle") \
  X(NOT_READY, "device not ready") X(SYSTEM_NOT_READY, "system not yet initialized") X(UNKNOWN, "unknown error") \
  X(ILLEGAL_ADDRESS, "an illegal memory access was encountered") X(MISALIGNED_ADDRESS, "misaligned address") \
  X(JIT_COMPILER_NOT_FOUND, "PTX JIT compiler library not found") X(ECC_UNCORRECTABLE, "uncorrectable ECC error encountered")
CUresult cuGetErrorName(CUresult error, const char **out) {
#define X(name, words) if (error == CUDA_ERROR_##name) return *out = "CUDA_ERROR_" #name, CUDA_SUCCESS;
  ERRORS(X)
#undef X
  return *out = NULL, CUDA_ERROR_INVALID_VALUE;
}
CUresult cuGetErrorString(CUresult error, const char **out) {
#define X(name, words) if (error == CUDA_ERROR_##name) return *out = words, CUDA_SUCCESS;
  ERRORS(X)
#undef X
  return *out = NULL, CUDA_ERROR_INVALID_VALUE;
}

static void listVisible(void) {
  int order[MAX_GPUS], count = 0;
  // The fastest first.
  for (int major = 20; major > 0; major--) for (int i = 0; i < machine.count; i++) if (gpus[i].major == major) order[count++] = i;
  const char *given = getenv("CUDA_VISIBLE_DEVICES");
  visibleCount = given ? 0 : count;
  memcpy(visible, order, sizeof order);
  char list[4096], *rest;
  snprintf(list, sizeof list, "%s", given ? given : "");
  for (char *item = strtok_r(list, ",", &rest); item && visibleCount < MAX_GPUS; item = strtok_r(NULL, ",", &rest)) {
    int number;
    if (sscanf(item, "GPU-00000000-0000-0000-0000-%d", &number) == 1 && number < count) visible[visibleCount++] = number;
    else if (sscanf(item, "%d", &number) == 1 && number >= 0 && number < count) visible[visibleCount++] = order[number];
    else break;
  }
}

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0)
  reload();
  if (gpus[0].cudaInit) return gpus[0].cudaInit;
  if (!started) listVisible();
  if (!started && visibleCount) usleep(gpus[visible[0]].cudaStartMs * 1000), record("cudaStart", getpid());
  for (int i = 0; i < visibleCount; i++) if (gpus[visible[i]].lost) return CUDA_ERROR_UNKNOWN;
  return visibleCount ? (started = 1, CUDA_SUCCESS) : CUDA_ERROR_NO_DEVICE;
}
CUresult cuDriverGetVersion(int *out) { REQUIRE(out) return reload(), *out = gpus[0].cudaVersion, CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *out) { STARTED return *out = visibleCount, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *out, int ordinal) { DEVICE(ordinal) return *out = ordinal, CUDA_SUCCESS; }
CUresult cuDeviceGetUuid(CUuuid *out, CUdevice device) {
  DEVICE(device)
  memset(out, 0, sizeof *out);
  out->bytes[15] = visible[device] / 10 * 16 + visible[device] % 10;
  out->bytes[9] = gpus[visible[device]].mig > 0;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetPCIBusId(char *out, int length, CUdevice device) {
  DEVICE(device) REQUIRE(length >= 13)
  return snprintf(out, length, "0000:%02X:00.0", 0x1a + visible[device]), CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int *out, CUdevice_attribute attribute, CUdevice device) {
  DEVICE(device)
  const Gpu *gpu = &gpus[visible[device]];
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return *out = gpu->sms ? gpu->sms : 132, CUDA_SUCCESS;
  if (attribute == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) return *out = gpu->busBits ? gpu->busBits : 5120, CUDA_SUCCESS;
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return *out = gpus[visible[device]].major, CUDA_SUCCESS;
  REQUIRE(attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
  return *out = gpus[visible[device]].minor, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device) {
  DEVICE(device)
  CUcontext context = *out = &contexts[device];
  context->gpu = visible[device];
  if (context->retained++) return CUDA_SUCCESS;
  record("context", context->gpu);
  int file = open(getenv("NVML_STANDIN_CONTROL"), O_WRONLY | O_APPEND);
  return dprintf(file, "gpu%d.context %d\n", context->gpu, getpid()), close(file), CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  STARTED
  return context && !isContext(context) ? CUDA_ERROR_INVALID_CONTEXT : (current = context, CUDA_SUCCESS);
}
// A kernel's fault shows when the host next waits, and from then on in every call.
static CUresult await(long queued) {
  if (queued > current->awaited && (current->awaited = queued) == current->queued && gpus[current->gpu].logIdle) record("idle", current->launches);
  return current->stuck = current->kernelFault;
}
CUresult cuCtxSynchronize(void) { CONTEXT return await(++current->queued); }

static int canReach(int from, int to) { return from != to && gpus[from].peerAccess && gpus[to].peerAccess; }
CUresult cuDeviceCanAccessPeer(int *out, CUdevice from, CUdevice to) {
  DEVICE(from) DEVICE(to)
  return *out = canReach(visible[from], visible[to]), CUDA_SUCCESS;
}
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  CONTEXT REQUIRE(flags == 0)
  if (!isContext(peer) || peer == current) return CUDA_ERROR_INVALID_CONTEXT;
  if (!canReach(current->gpu, peer->gpu)) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  if (current->peers[peer->gpu]) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  return current->peers[peer->gpu] = 1, CUDA_SUCCESS;
}

static size_t freeBytes(void) {
  const Gpu *gpu = &gpus[current->gpu];
  return (gpu->totalMib - gpu->reservedMib - gpu->usedMib) * MIB - current->used;
}
CUresult cuMemGetInfo(size_t *free, size_t *total) { CONTEXT return *free = freeBytes(), *total = gpus[current->gpu].totalMib * MIB, CUDA_SUCCESS; }
CUresult cuMemAlloc(CUdeviceptr *out, size_t bytes) {
  CONTEXT REQUIRE(out && bytes)
  char *data = bytes > freeBytes() || heldBytes + bytes > MAX_BYTES ? NULL : malloc(bytes);
  if (!data) return CUDA_ERROR_OUT_OF_MEMORY;
  allocations = realloc(allocations, (allocationCount + 1) * sizeof *allocations);
  allocations[allocationCount++] = (Allocation){ *out = nextAddress, bytes, data, current };
  nextAddress += (bytes / 256 + 2) * 256;
  return current->used += bytes, heldBytes += bytes, CUDA_SUCCESS;
}
static Allocation *holding(CUcontext context, CUdeviceptr address, size_t bytes) {
  lookups++;
  int low = 0, high = allocationCount;
  while (high - low > 1) *(allocations[(low + high) / 2].address <= address ? &low : &high) = (low + high) / 2;
  Allocation *found = allocationCount ? &allocations[low] : NULL;
  int within = found && address >= found->address && bytes <= found->bytes && address - found->address <= found->bytes - bytes;
  return within && found->data && found->context == context ? found : NULL;
}
// Whatever reads memory finds it through here, and so finds the stuck bit at 0.
static char *resolve(CUcontext context, CUdeviceptr address, size_t bytes) {
  Allocation *found = holding(context, address, bytes);
  if (!found) return NULL;
  double share = gpus[context->gpu].stuckBit;
  if (share >= 0 && found->bytes >= MIB) {
    size_t bit = fmin(share * 8 * found->bytes, 8 * found->bytes - 1);
    found->data[bit / 8] &= ~(1 << bit % 8);
  }
  return found->data + (address - found->address);
}
CUresult cuMemFree(CUdeviceptr address) {
  CONTEXT
  Allocation *found = holding(current, address, 1);
  REQUIRE(found && found->address == address)
  if (!gpus[current->gpu].leaks) current->used -= found->bytes;
  return heldBytes -= found->bytes, free(found->data), found->data = NULL, CUDA_SUCCESS;
}
CUresult cuMemHostAlloc(void **out, size_t bytes, unsigned flags) {
  CONTEXT REQUIRE(flags < 8)
  for (int i = 0; i < 64; i++) if (!pinned[i].data) return pinned[i].bytes = bytes, *out = pinned[i].data = malloc(bytes), CUDA_SUCCESS;
  return CUDA_ERROR_OUT_OF_MEMORY;
}
CUresult cuMemFreeHost(void *data) {
  CONTEXT
  for (int i = 0; i < 64; i++) if (data && pinned[i].data == data) return free(data), pinned[i].data = NULL, CUDA_SUCCESS;
  return CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes) {
  CONTEXT
  char *data = resolve(current, address, bytes);
  REQUIRE(data)
  return memset(data, value, bytes), CUDA_SUCCESS;
}

static CUresult copy(void *to, const void *from, size_t bytes, double gigabytesPerSecond) {
  REQUIRE(to && from)
  if (to != from) memmove(to, from, bytes);
  return current->queued++, current->clock += bytes / gigabytesPerSecond / 1e9, CUDA_SUCCESS;
}
// The same copy again, when nothing else has touched memory, changes nothing. Moving its bytes anyway would make a
// millisecond of the card's time take seconds of the host's.
static CUresult copyBetweenDevices(char *to, char *from, size_t bytes, double gigabytesPerSecond) {
  static struct Copy { char *to, *from; size_t bytes; long lookups; } last;
  int again = to == last.to && from == last.from && bytes == last.bytes && lookups == last.lookups + 2;
  last = (struct Copy){ to, from, bytes, lookups };
  return copy(again && to ? from : to, from, bytes, gigabytesPerSecond);
}
// Pageable memory moves at half the speed.
static double linkSpeed(const char *host, size_t bytes) {
  for (int i = 0; i < 64; i++)
    if (pinned[i].data && host >= pinned[i].data && host + bytes <= pinned[i].data + pinned[i].bytes) return gpus[current->gpu].pcieGbs;
  return gpus[current->gpu].pcieGbs / 2;
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) { CONTEXT return copy(resolve(current, to, bytes), from, bytes, linkSpeed(from, bytes)); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) { STREAM return cuMemcpyHtoD(to, from, bytes); }
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  CONTEXT STREAM
  double speed = linkSpeed(to, bytes);
  // Into pageable memory it waits.
  return copy(to, resolve(current, from, bytes), bytes, speed) ?: speed < gpus[current->gpu].pcieGbs ? await(current->queued) : CUDA_SUCCESS;
}
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) { return cuMemcpyDtoHAsync(to, from, bytes, NULL) ?: await(current->queued); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  CONTEXT STREAM
  return copyBetweenDevices(resolve(current, to, bytes), resolve(current, from, bytes), bytes, gpus[current->gpu].memoryGbs / 2);
}
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext toContext, CUdeviceptr from, CUcontext fromContext, size_t bytes, CUstream stream) {
  CONTEXT STREAM
  if (!isContext(toContext) || !isContext(fromContext)) return CUDA_ERROR_INVALID_CONTEXT;
  const Gpu *sender = &gpus[fromContext->gpu];
  if (gpus[toContext->gpu].lost) return CUDA_ERROR_UNKNOWN;
  char *target = resolve(toContext, to, bytes), *source = resolve(fromContext, from, bytes);
  double speed = fromContext->peers[toContext->gpu] ? sender->peerGbs : sender->pcieGbs / 2;
  // A broken path reports success and delivers nothing.
  return copyBetweenDevices(sender->peerDrops && target ? source : target, source, bytes, speed);
}

CUresult cuEventCreate(CUevent *out, unsigned flags) {
  CONTEXT REQUIRE(flags <= CU_EVENT_BLOCKING_SYNC)
  if (eventCount == MAX_EVENTS) return CUDA_ERROR_OUT_OF_MEMORY;
  return *out = &events[eventCount++], (*out)->context = current, CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  CONTEXT STREAM EVENT(event)
  if (event->context != current) return CUDA_ERROR_INVALID_HANDLE;
  return *event = (struct CUevent_st){ current, 1, current->clock, ++current->queued }, CUDA_SUCCESS;
}
CUresult cuEventSynchronize(CUevent event) { CONTEXT EVENT(event) return await(event->queued); }
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) {
  CONTEXT EVENT(start) EVENT(end)
  if (!start->recorded || !end->recorded || start->context != end->context) return CUDA_ERROR_INVALID_HANDLE;
  return end->queued <= end->context->awaited ? (*ms = (end->at - start->at) * 1000, CUDA_SUCCESS) : CUDA_ERROR_NOT_READY;
}

CUcontext standinCurrent(int *major, int *createStatus) {
  if (!isContext(current)) return NULL;
  return reload(), *major = gpus[current->gpu].major, *createStatus = gpus[current->gpu].blasInit, current;
}
void *standinResolve(const void *pointer, size_t bytes) { return resolve(current, (CUdeviceptr)pointer, bytes); }
Fault standinLaunch(double flops, double bytes) {
  const Gpu *gpu = &gpus[current->gpu];
  if (gpu->lost) return DEAD;
  current->clock += flops / gpu->gflops / 1e9 + bytes / gpu->memoryGbs / 1e9;
  current->queued++;
  long launch = current->launches++;
  Fault fault = launch >= gpu->faultFrom && launch <= gpu->faultTo ? gpu->fault : SOUND;
  if (fault == HANGS) for (record("hang", getpid());;) pause();
  return fault;
}

// It has the kernels that it was built with, and takes no other PTX for them.
CUresult cuModuleLoadData(CUmodule *out, const void *image) {
  CONTEXT REQUIRE(out && image)
  if (gpus[current->gpu].ptxLoad) return gpus[current->gpu].ptxLoad;
  if (strcmp(image, standinPtx)) return CUDA_ERROR_INVALID_PTX;
  return *out = &modules[current - contexts], (*out)->loaded = 1, CUDA_SUCCESS;
}
CUresult cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name) {
  CONTEXT
  if (module != &modules[current - contexts] || !module->loaded) return CUDA_ERROR_INVALID_HANDLE;
  for (*out = standinKernels; (*out)->name; ++*out) if (!strcmp((*out)->name, name)) return CUDA_SUCCESS;
  return CUDA_ERROR_NOT_FOUND;
}
char *standinAccess(Launch *launch, uint64_t address, size_t bytes) {
  Allocation *found = holding(current, address, bytes);
  if (!found || address % bytes) return launch->status = found ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS, NULL;
  const Gpu *gpu = &gpus[current->gpu];
  uint64_t offset = address - found->address;
  if (found->bytes < MIB || (gpu->stuckBit < 0 && !gpu->aliasedBit)) launch->address = found->address, launch->length = found->bytes, launch->data = found->data;
  else if (gpu->aliasedBit) offset &= ~(1ULL << (int)gpu->aliasedBit);
  return resolve(current, found->address + offset, bytes);
}
CUresult cuLaunchKernel(CUfunction kernel, unsigned blocks, unsigned blocksY, unsigned blocksZ, unsigned threads, unsigned threadsY,
    unsigned threadsZ, unsigned sharedBytes, CUstream stream, void **parameters, void **extra) {
  CONTEXT STREAM
  CUfunction known = standinKernels;
  while (known->name && known != kernel) known++;
  if (!known->name || !modules[current - contexts].loaded) return CUDA_ERROR_INVALID_HANDLE;
  REQUIRE(blocks && threads && threads <= 1024 && blocksY * blocksZ * threadsY * threadsZ == 1 && !sharedBytes && parameters && !extra)
  const Gpu *gpu = &gpus[current->gpu];
  current->queued++;
  int planted = current->ptxLaunches++ >= gpu->ptxFaultFrom ? gpu->ptxFault : 0;
  if (planted > 1) current->kernelFault = planted;
  int product = !strcmp(kernel->name, "multiply");
  Fault fault = product ? standinLaunch(0, 0) : SOUND;
  if (planted || fault == IDLE) return current->clock += 1e-6, CUDA_SUCCESS;
  Launch launch = {0};
  float *stored = NULL;
  for (unsigned block = 0; block < blocks; block++) for (unsigned thread = 0; thread < threads && !launch.status; thread++) {
    kernel->run(&launch, parameters, thread, threads, block, blocks);
    stored = stored ?: (float *)launch.last;
  }
  if (fault && stored) *stored += fault == WRONG ? 10 : NAN;
  if (launch.status) current->kernelFault = launch.status;
  return current->clock += launch.flops ? launch.flops / gpu->gflops / 1e9 : launch.bytes / gpu->memoryGbs / 1e9, CUDA_SUCCESS;
}
