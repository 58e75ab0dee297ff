// A stand-in libnvidia-ml.so.1. With -DOLD_DRIVER it has only the symbols of driver 418.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <math.h>
#include <nvml.h>
#include <stdint.h>
#include "control.h"

#define MIB 1048576ULL
#define MIG_SLOTS 7
// A handle is a pointer in some versions of the header, and a struct that holds one in others.
#define POINTER(handle) (*(void **)&(handle))

// A handle's address does not fit 32 bits, and a handle that has answered "lost" crashes when it is used again.
typedef struct { int gpu, instance, dead; } Handle;
static Handle handles[MAX_GPUS][MIG_SLOTS + 1];
static int xidsDelivered;

#define DEVICE \
  Handle *handle = POINTER(device); \
  Gpu *gpu = &gpus[handle->gpu]; \
  if (handle->dead) raise(SIGSEGV); \
  if (gpu->lost) return handle->dead = gpu->lost == NVML_ERROR_GPU_IS_LOST, (nvmlReturn_t)gpu->lost;
#define NEED(reading) if (gpu->reading < 0) return (nvmlReturn_t)-gpu->reading;
#define GIVE(reading, value) { DEVICE NEED(reading) *out = value; return NVML_SUCCESS; }
#define UINT(function, reading, value) nvmlReturn_t function(nvmlDevice_t device, unsigned *out) GIVE(reading, value)

// With `moving` on, each GPU's load swings between 0 and 1 on its own phase.
static double phase(int index) { return seconds(CLOCK_MONOTONIC) / 4 + index; }
static double swing(const Handle *handle, double still, double low, double high) {
  return machine.moving ? low + (high - low) * (1 + sin(phase(handle->gpu))) / 2 : still;
}

// Whether the last process to make a context through the stand-in CUDA driver still lives.
static int hasContext(const Gpu *gpu) { return gpu->context && kill(gpu->context, 0) == 0; }

const char *nvmlErrorString(nvmlReturn_t status) {
  switch (status) {
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case NVML_ERROR_TIMEOUT: return "Timeout";
    case NVML_ERROR_GPU_IS_LOST: return "GPU is lost";
    case NVML_ERROR_RESET_REQUIRED: return "GPU requires reset";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
    default: return "Unknown Error";
  }
}

nvmlReturn_t nvmlInit_v2(void) {
  record("init", getpid());
  misbehave("init");
  usleep(machine.initMs * 1000);
  xidsDelivered = xidCount;
  return machine.init;
}
nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetDriverVersion(char *out, unsigned size) { return snprintf(out, size, "%s", machine.driver), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *out) { return *out = machine.count, NVML_SUCCESS; }

static nvmlReturn_t giveHandle(int index, int instance, nvmlDevice_t *out) {
  handles[index][instance + 1] = (Handle){ index, instance, 0 };
  POINTER(*out) = (void *)&handles[index][instance + 1];
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *out) {
  reload();
  record("handle", index);
  if ((int)index >= machine.count) return NVML_ERROR_INVALID_ARGUMENT;
  return gpus[index].lost ? (nvmlReturn_t)gpus[index].lost : giveHandle(index, -1, out);
}
nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *out) {
  int index;
  if (sscanf(uuid, "GPU-00000000-0000-0000-0000-%d", &index) != 1) return NVML_ERROR_NOT_FOUND;
  return nvmlDeviceGetHandleByIndex_v2(index, out);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *out, unsigned size) {
  DEVICE
  return snprintf(out, size, "%s%s", gpu->name, handle->instance < 0 ? "" : " MIG 1g.10gb"), NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *out, unsigned size) {
  DEVICE
  snprintf(out, size, "%s-00000000-0000-0000-%04d-%012d", handle->instance < 0 ? "GPU" : "MIG", handle->instance + 1, handle->gpu);
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *out) {
  DEVICE
  *out = (nvmlPciInfo_t){ .bus = 0x1a + handle->gpu, .pciDeviceId = 0x233010de, .pciSubSystemId = 0x16c110de };
  return snprintf(out->busId, sizeof out->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, out->bus, 0), NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *out, int *minor) GIVE(major, (*minor = gpu->minor, gpu->major))

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *out) {
  misbehave("read");
  DEVICE NEED(util)
  if (gpu->mig) return NVML_ERROR_NOT_SUPPORTED;
  *out = (nvmlUtilization_t){ .gpu = hasContext(gpu) ? 100 : swing(handle, gpu->util, 0, 100), .memory = swing(handle, gpu->memoryBusy, 0, 60) };
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *out, unsigned *period) GIVE(encoder, (*period = 200000, gpu->encoder))
nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *out, unsigned *period) GIVE(decoder, (*period = 200000, gpu->decoder))

static nvmlMemory_v2_t memoryOf(const Handle *handle) {
  const Gpu *gpu = &gpus[handle->gpu];
  unsigned long long total = gpu->totalMib, reserved = gpu->reservedMib, used = swing(handle, gpu->usedMib, total / 5, total * 0.9);
  if (handle->instance >= 0) total = 9984, reserved = 0, used = 100 * (handle->instance + 1);
  return (nvmlMemory_v2_t){ nvmlMemory_v2, total * MIB, reserved * MIB, (total - reserved - used) * MIB, used * MIB };
}
nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *out) {
  DEVICE NEED(totalMib)
  nvmlMemory_v2_t memory = memoryOf(handle);
#ifndef OLD_DRIVER
  memory.used += memory.reserved;
#endif
  return *out = (nvmlMemory_t){ .total = memory.total, .free = memory.free, .used = memory.used }, NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned *out)
  GIVE(temperature, sensor == NVML_TEMPERATURE_GPU ? swing(handle, gpu->temperature, 35, 75) : 0)
nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t type, unsigned *out) {
  if (type == NVML_TEMPERATURE_THRESHOLD_GPU_MAX) GIVE(maxOperatingTemperature, gpu->maxOperatingTemperature)
  if (type == NVML_TEMPERATURE_THRESHOLD_MEM_MAX) GIVE(maxMemoryTemperature, gpu->maxMemoryTemperature)
  GIVE(slowdownTemperature, gpu->slowdownTemperature + (type != NVML_TEMPERATURE_THRESHOLD_SLOWDOWN) * 3)
}
nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *out, unsigned size) { DEVICE return snprintf(out, size, "16500000770%02d", handle->gpu), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char *out, unsigned size) { DEVICE return snprintf(out, size, "96.00.99.00.01"), NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *out) GIVE(persistence, gpu->persistence)
nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t device, nvmlGpuVirtualizationMode_t *out)
  GIVE(vgpu, gpu->vgpu ? NVML_GPU_VIRTUALIZATION_MODE_VGPU : NVML_GPU_VIRTUALIZATION_MODE_NONE)
nvmlReturn_t nvmlDeviceValidateInforom(nvmlDevice_t device) { DEVICE NEED(inforom) return NVML_SUCCESS; }
UINT(nvmlDeviceGetPowerUsage, watts, swing(handle, gpu->watts, 70, 630) * 1000)
UINT(nvmlDeviceGetEnforcedPowerLimit, limitWatts, gpu->limitWatts * 1000)
UINT(nvmlDeviceGetPowerManagementDefaultLimit, defaultLimitWatts, gpu->defaultLimitWatts * 1000)
// While moving, this is the integral of the power above.
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *out)
  GIVE(joules, (gpu->joules + machine.moving * 4 * (350 * phase(handle->gpu) - 280 * cos(phase(handle->gpu)))) * 1000)
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *out)
  GIVE(clock, type == NVML_CLOCK_MEM ? gpu->memoryClock : type == NVML_CLOCK_VIDEO ? 765 : swing(handle, gpu->clock, 1200, 1980))
nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *out)
  GIVE(maxClock, type == NVML_CLOCK_MEM ? gpu->memoryClock : gpu->maxClock)
nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t *out) GIVE(pstate, gpu->pstate)
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *out) GIVE(throttle, gpu->throttle)
UINT(nvmlDeviceGetFanSpeed, fan, gpu->fan)

UINT(nvmlDeviceGetCurrPcieLinkGeneration, pcieGen, gpu->pcieGen)
UINT(nvmlDeviceGetMaxPcieLinkGeneration, pcieMaxGen, gpu->pcieMaxGen)
UINT(nvmlDeviceGetCurrPcieLinkWidth, pcieWidth, gpu->pcieWidth)
UINT(nvmlDeviceGetMaxPcieLinkWidth, pcieMaxWidth, gpu->pcieMaxWidth)
UINT(nvmlDeviceGetPcieReplayCounter, pcieReplays, gpu->pcieReplays)
nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned *out)
  GIVE(txKibPerSecond, (usleep(20000), counter == NVML_PCIE_UTIL_TX_BYTES ? gpu->txKibPerSecond : gpu->rxKibPerSecond))
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *out) {
  DEVICE NEED(nvlinkPeer)
  *out = (nvmlPciInfo_t){ .bus = 0x1a + gpu->nvlinkPeer };
  return snprintf(out->busId, sizeof out->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, out->bus, 0), NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *out) {
  DEVICE
  return link >= gpu->nvlinks ? NVML_ERROR_NOT_SUPPORTED : (*out = link < gpu->nvlinksActive, NVML_SUCCESS);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *out, nvmlEnableState_t *pending) GIVE(ecc, (*pending = !gpu->ecc, gpu->ecc))
nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t span, unsigned long long *out) {
  DEVICE NEED(ecc)
  if (gpu->ecc == 0) return NVML_ERROR_NOT_SUPPORTED;
  int corrected = type == NVML_MEMORY_ERROR_TYPE_CORRECTED;
  if (span == NVML_VOLATILE_ECC) *out = corrected ? gpu->correctedVolatile : gpu->uncorrectedVolatile;
  else *out = corrected ? gpu->correctedLifetime : gpu->uncorrectedLifetime;
  return NVML_SUCCESS;
}

static double fieldOf(const Gpu *gpu, unsigned id, unsigned scope) {
  if (id == NVML_FI_DEV_RETIRED_SBE) return gpu->retiredSingle;
  if (id == NVML_FI_DEV_RETIRED_DBE) return gpu->retiredDouble;
  if (id == NVML_FI_DEV_RETIRED_PENDING) return gpu->retirePending;
  if (id == NVML_FI_DEV_MEMORY_TEMP) return gpu->memoryTemperature;
  if (id == NVML_FI_DEV_NVLINK_LINK_COUNT) return gpu->nvlinks;
#ifndef OLD_DRIVER
  if (id == NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS) return scope && gpu->nvlinkFailures > 0 ? 0 : gpu->nvlinkFailures;
  if (id == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION) return gpu->recoveryAction;
  if (id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX || id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX) {
    double mib = id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ? gpu->nvlinkTxMib : gpu->nvlinkRxMib;
    return mib < 0 ? mib : mib * 1024 * seconds(CLOCK_MONOTONIC) / (scope == UINT32_MAX ? 1 : gpu->nvlinks);
  }
  // Like the real ones, these counters wrap at 32 bits.
  double rate = id == NVML_FI_DEV_PCIE_COUNT_TX_BYTES ? gpu->txKibPerSecond : gpu->rxKibPerSecond;
  if (id == NVML_FI_DEV_PCIE_COUNT_TX_BYTES || id == NVML_FI_DEV_PCIE_COUNT_RX_BYTES)
    return rate < 0 ? rate : fmod(rate * 1024 * seconds(CLOCK_MONOTONIC), 4294967296.0);
#endif
  return -NVML_ERROR_NOT_SUPPORTED;
}
// All the errors are the first link's.
nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(nvmlDevice_t device, unsigned link, nvmlNvLinkErrorCounter_t counter, unsigned long long *out) {
  DEVICE NEED(nvlinkReplays)
  double counts[NVML_NVLINK_ERROR_COUNT] = { [NVML_NVLINK_ERROR_DL_REPLAY] = gpu->nvlinkReplays,
    [NVML_NVLINK_ERROR_DL_RECOVERY] = gpu->nvlinkRecoveries, [NVML_NVLINK_ERROR_DL_CRC_DATA] = gpu->nvlinkCrcErrors };
  if (link >= gpu->nvlinks || counter >= NVML_NVLINK_ERROR_COUNT) return NVML_ERROR_INVALID_ARGUMENT;
  return *out = link ? 0 : counts[counter], NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields) {
  DEVICE
  for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
    double value = fieldOf(gpu, field->fieldId, field->scopeId);
    field->nvmlReturn = value < 0 ? -value : NVML_SUCCESS;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    field->value.ullVal = 0xabababababababab;
    if (value > UINT32_MAX) field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG, field->value.ullVal = value;
    else if (value >= 0) field->value.uiVal = value;
  }
  return NVML_SUCCESS;
}

// The structs of all versions start alike, so a shorter one is the start of the longest.
static nvmlReturn_t listProcesses(nvmlDevice_t device, char kind, unsigned *count, void *out, size_t size) {
  DEVICE
  if (gpu->mig && handle->instance < 0) return NVML_ERROR_NO_PERMISSION;
  if (kind == 'C' && getenv("NVML_STANDIN_LOG_LISTS")) record("list", handle->gpu);
  unsigned found = 0, room = *count;
  Process all[MAX_PROCESSES + 1];
  int total = gpu->processCount;
  memcpy(all, gpu->processes, total * sizeof *all);
  // No local process has a PID above the kernel's limit of 2^22.
  if (hasContext(gpu) && gpu->pids < 2) all[total++] = (Process){ gpu->context + gpu->pids * (1 << 22), 500, 'C', 0, gpu->mig ? 0 : -1 };
  for (Process *process = all; process < all + total; process++) {
    if ((process->kind != kind && process->kind != 'B') || process->instance != handle->instance) continue;
    nvmlProcessDetail_v1_t entry = {
      .pid = process->pid,
      .usedGpuMemory = process->mib < 0 ? (unsigned long long)NVML_VALUE_NOT_AVAILABLE : (unsigned long long)process->mib * MIB,
      .gpuInstanceId = process->instance < 0 ? -1 : process->instance + 7,
      .computeInstanceId = process->instance < 0 ? -1 : 0,
    };
    if (found < room) memcpy((char *)out + found * size, &entry, size);
    found++;
  }
  *count = found;
  return found > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
#define LIST(function, kind, type, size) \
  nvmlReturn_t function(nvmlDevice_t device, unsigned *count, type *out) { return listProcesses(device, kind, count, out, size); }
LIST(nvmlDeviceGetComputeRunningProcesses, 'C', nvmlProcessInfo_v1_t, sizeof *out)
LIST(nvmlDeviceGetGraphicsRunningProcesses, 'G', nvmlProcessInfo_v1_t, sizeof *out)

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *out, unsigned *count, unsigned long long since) {
  DEVICE NEED(util)
  if (gpu->mig) return NVML_ERROR_NOT_SUPPORTED;
  unsigned found = 0, room = *count;
  unsigned long long now = seconds(CLOCK_REALTIME) * 1e6;
  for (Process *process = gpu->processes; since < now && process < gpu->processes + gpu->processCount; process++) {
    if (process->util > 0 && found++ < room) out[found - 1] = (nvmlProcessUtilizationSample_t){ process->pid, now, process->util, 1, 2, 3 };
  }
  *count = found;
  return found == 0 ? NVML_ERROR_NOT_FOUND : found > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *out) { return POINTER(*out) = (void *)xids, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
  DEVICE
  return types == nvmlEventTypeXidCriticalError && POINTER(set) == (void *)xids ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}
nvmlReturn_t nvmlEventSetWait(nvmlEventSet_t set, nvmlEventData_t *out, unsigned timeoutMs) {
  reload();
  if (POINTER(set) != (void *)xids) return NVML_ERROR_INVALID_ARGUMENT;
  if (xidsDelivered >= xidCount) return (timeoutMs ? usleep(timeoutMs * 1000) : 0), NVML_ERROR_TIMEOUT;
  POINTER(out->device) = (void *)&handles[xids[xidsDelivered].gpu][0];
  out->eventType = nvmlEventTypeXidCriticalError;
  out->eventData = xids[xidsDelivered++].code;
  return NVML_SUCCESS;
}

#ifndef OLD_DRIVER
#define VERSION(expected) if (out->version != expected) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
#define V3_SIZE (machine.longProcesses ? sizeof(nvmlProcessDetail_v1_t) : sizeof *out)
LIST(nvmlDeviceGetComputeRunningProcesses_v3, 'C', nvmlProcessInfo_t, V3_SIZE)
LIST(nvmlDeviceGetGraphicsRunningProcesses_v3, 'G', nvmlProcessInfo_t, V3_SIZE)
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *out, unsigned timeoutMs) { return nvmlEventSetWait(set, out, timeoutMs); }
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *out) GIVE(throttle, gpu->throttle)
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *out) { VERSION(nvmlMemory_v2) GIVE(totalMib, memoryOf(handle)) }
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *out) {
  VERSION(nvmlTemperature_v1)
  return nvmlDeviceGetTemperature(device, out->sensorType, (unsigned *)&out->temperature);
}
nvmlReturn_t nvmlDeviceGetFanSpeedRPM(nvmlDevice_t device, nvmlFanSpeedInfo_t *out) {
  VERSION(nvmlFanSpeedInfo_v1) DEVICE NEED(fanRpm)
  return out->speed = gpu->fanRpm, NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *out) {
  VERSION(nvmlGpuFabricInfo_v2) DEVICE NEED(fabricState)
  *(nvmlGpuFabricInfo_v2_t *)out = (nvmlGpuFabricInfo_v2_t){ .version = out->version, .status = gpu->fabricStatus, .cliqueId = 9, .state = gpu->fabricState, .healthMask = gpu->fabricHealth };
  return NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *out, unsigned *uncorrectable, unsigned *pending, unsigned *failed)
  GIVE(remappedCorrectable, (*uncorrectable = gpu->remappedUncorrectable, *pending = gpu->remapPending, *failed = gpu->remapFailed, gpu->remappedCorrectable))
nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t *out) {
  VERSION(nvmlMarginTemperature_v1) DEVICE NEED(temperatureMargin)
  return out->marginTemperature = gpu->temperatureMargin, NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t device, nvmlEccSramErrorStatus_t *out) {
  VERSION(nvmlEccSramErrorStatus_v1) DEVICE NEED(sramExceeded)
  return out->aggregateUncBucketOther = 1, out->bThresholdExceeded = gpu->sramExceeded, NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetRepairStatus(nvmlDevice_t device, nvmlRepairStatus_t *out) {
  VERSION(nvmlRepairStatus_v1) DEVICE NEED(repairPending)
  return out->bChannelRepairPending = 0, out->bTpcRepairPending = gpu->repairPending, NVML_SUCCESS;
}
nvmlReturn_t nvmlDeviceGetUnrepairableMemoryFlag_v1(nvmlDevice_t device, nvmlUnrepairableMemoryStatus_v1_t *out)
  GIVE(unrepairable, (nvmlUnrepairableMemoryStatus_v1_t){ gpu->unrepairable })

struct nvmlGpmSample_st { const Handle *handle; double time; };
nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *out) {
  VERSION(NVML_GPM_SUPPORT_VERSION) DEVICE NEED(gpm)
  return out->isSupportedDevice = gpu->gpm && gpu->major >= 9 && !gpu->mig, NVML_SUCCESS;
}
nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *out) { return *out = calloc(1, sizeof **out), NVML_SUCCESS; }
nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t out) GIVE(gpm, ((struct nvmlGpmSample_st){ handle, seconds(CLOCK_MONOTONIC) }))
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *out) {
  VERSION(NVML_GPM_METRICS_GET_VERSION)
  const Handle *handle = out->sample1->handle;
  if (!handle || handle != out->sample2->handle || out->sample2->time - out->sample1->time <= 0.1) return NVML_ERROR_INVALID_ARGUMENT;
  const Gpu *gpu = &gpus[handle->gpu];
  for (nvmlGpmMetric_t *metric = out->metrics; metric < out->metrics + out->numMetrics; metric++) {
    unsigned id = metric->metricId;
    double value = id == NVML_GPM_METRIC_SM_UTIL ? swing(handle, gpu->smActive, 0, 90)
      : id == NVML_GPM_METRIC_ANY_TENSOR_UTIL ? swing(handle, gpu->tensorActive, 0, 60)
      : id == NVML_GPM_METRIC_DRAM_BW_UTIL ? swing(handle, gpu->memoryActive, 0, 45)
      : id == NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC ? gpu->nvlinkTxMib
      : id == NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC ? gpu->nvlinkRxMib : -NVML_ERROR_NOT_SUPPORTED;
    metric->nvmlReturn = value < 0 ? -value : NVML_SUCCESS;
    metric->value = value < 0 ? 77 : value;
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *out, unsigned *pending) GIVE(mig, (*pending = 0, gpu->mig > 0))
UINT(nvmlDeviceGetMaxMigDeviceCount, mig, MIG_SLOTS)
UINT(nvmlDeviceGetGpuInstanceId, mig, handle->instance + 7)
UINT(nvmlDeviceGetComputeInstanceId, mig, 0)
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *out) {
  DEVICE
  return index < gpu->mig && index < MIG_SLOTS ? giveHandle(handle->gpu, index, out) : NVML_ERROR_NOT_FOUND;
}
#endif

// These two are for gpustat, which the benchmark measures against.
nvmlReturn_t nvmlInitWithFlags(unsigned flags) { return nvmlInit_v2(); }
nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *out) GIVE(util, handle->gpu)
// PyTorch counts the cards through these.
#undef nvmlInit
nvmlReturn_t nvmlInit(void) { return nvmlInit_v2(); }
