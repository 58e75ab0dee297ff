// The state of the stand-in's GPUs, read from the file that NVML_STANDIN_CONTROL names. README.md has the format.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAX_GPUS 64
#define MAX_PROCESSES 128
#define MAX_XIDS 1024

// Each reading, and its value on GPU i until the control file says otherwise. Below 0 is an NVML error code.
#define READINGS(X) \
  X(util, 10 + i) X(memoryBusy, 20 + i) X(encoder, 1 + i) X(decoder, 2 + i) \
  X(usedMib, 1024 * (i + 1)) X(totalMib, 81559) X(reservedMib, 479) \
  X(temperature, 40 + i) X(memoryTemperature, 50 + i) X(slowdownTemperature, 89) \
  X(watts, 100.5 + i) X(limitWatts, 650) X(defaultLimitWatts, 700) X(joules, 5000000 + i) \
  X(clock, 1700 + i) X(maxClock, 1980) X(memoryClock, 2619) X(pstate, 0) X(throttle, 0) \
  X(fan, 30 + i) X(fanRpm, 1500 + i) X(major, 9) X(minor, 0) \
  X(pcieGen, 5) X(pcieMaxGen, 5) X(pcieWidth, 16) X(pcieMaxWidth, 16) X(pcieReplays, 0) \
  X(txKibPerSecond, 1000 + i) X(rxKibPerSecond, 2000 + i) \
  X(nvlinks, 18) X(nvlinksActive, 18) X(nvlinkPeer, -3) X(fabricState, 3) X(fabricStatus, 0) X(fabricHealth, 0) \
  X(nvlinkReplays, 0) X(nvlinkRecoveries, 0) X(nvlinkCrcErrors, 0) X(nvlinkFailures, -3) \
  X(ecc, 1) X(correctedVolatile, 0) X(uncorrectedVolatile, 0) X(correctedLifetime, 0) X(uncorrectedLifetime, 0) \
  X(remappedCorrectable, 0) X(remappedUncorrectable, 0) X(remapPending, 0) X(remapFailed, 0) \
  X(mig, 0) X(lost, 0) X(vgpu, 0) X(persistence, 1) X(inforom, 0) X(recoveryAction, -3) \
  X(retiredSingle, -3) X(retiredDouble, 0) X(retirePending, 0) X(sramExceeded, 0) X(repairPending, 0) X(unrepairable, 0) \
  X(maxOperatingTemperature, -3) X(maxMemoryTemperature, -3) X(temperatureMargin, -3) \
  X(gpm, 1) X(smActive, 8 + i) X(tensorActive, 4 + i) X(memoryActive, 6 + i) X(nvlinkTxMib, 100 + i) X(nvlinkRxMib, 200 + i) \
  /* The rest are for the stand-in CUDA driver. */ \
  X(gflops, 1) X(memoryGbs, 1) X(pcieGbs, 1) X(peerGbs, 1) X(fault, 0) X(faultFrom, 0) X(faultTo, 1e18) \
  X(peerAccess, 1) X(peerDrops, 0) X(leaks, 0) X(blasInit, 0) X(cudaInit, 0) X(cudaVersion, 13000) X(pids, 0) X(context, 0) \
  X(sms, 0) X(busBits, 0) X(cudaStartMs, 0) X(stuckBit, -1) X(aliasedBit, 0) X(ptxLoad, 0) X(logIdle, 0) X(ptxFault, 0) X(ptxFaultFrom, 0)

typedef struct { unsigned pid; double mib; char kind; int util; int instance; } Process;

typedef struct {
#define X(name, initial) double name;
  READINGS(X)
#undef X
  char name[96];
  Process processes[MAX_PROCESSES];
  int processCount;
} Gpu;

static Gpu gpus[MAX_GPUS];
static struct { int count, init, moving, longProcesses, initMs; char driver[80], hang[16], crash[16]; } machine;
static struct { int gpu, code; } xids[MAX_XIDS];
static int xidCount;

static void setProcesses(Gpu *gpu, char *list) {
  char *rest;
  gpu->processCount = 0;
  for (char *item = strtok_r(list, " ", &rest); item && gpu->processCount < MAX_PROCESSES; item = strtok_r(NULL, " ", &rest)) {
    Process process = { .kind = 'C', .util = 0, .instance = -1 };
    if (sscanf(item, "%u:%lf:%c:%d:%d", &process.pid, &process.mib, &process.kind, &process.util, &process.instance) >= 2)
      gpu->processes[gpu->processCount++] = process;
  }
}

static void setReading(int index, const char *key, const char *value) {
  Gpu *gpu = &gpus[index];
#define X(name, initial) if (!strcmp(key, #name)) { gpu->name = strtod(value, NULL); return; }
  READINGS(X)
#undef X
  char copy[4096];
  snprintf(copy, sizeof copy, "%s", value);
  if (!strcmp(key, "name")) snprintf(gpu->name, sizeof gpu->name, "%s", value);
  else if (!strcmp(key, "processes")) setProcesses(gpu, copy);
  else if (!strcmp(key, "xid") && xidCount < MAX_XIDS) xids[xidCount].gpu = index, xids[xidCount++].code = atoi(value);
}

static void applyLine(const char *key, const char *value) {
  int index, length = 0;
  if (sscanf(key, "gpu%d.%n", &index, &length) == 1 && length && index >= 0 && index < MAX_GPUS) setReading(index, key + length, value);
  else if (!strncmp(key, "all.", 4)) for (index = 0; index < MAX_GPUS; index++) setReading(index, key + 4, value);
  else if (!strcmp(key, "count")) machine.count = atoi(value) < MAX_GPUS ? atoi(value) : MAX_GPUS;
  else if (!strcmp(key, "init")) machine.init = atoi(value);
  else if (!strcmp(key, "initMs")) machine.initMs = atoi(value);
  else if (!strcmp(key, "moving")) machine.moving = atoi(value);
  else if (!strcmp(key, "longProcesses")) machine.longProcesses = atoi(value);
  else if (!strcmp(key, "driver")) snprintf(machine.driver, sizeof machine.driver, "%s", value);
  else if (!strcmp(key, "hang")) snprintf(machine.hang, sizeof machine.hang, "%s", value);
  else if (!strcmp(key, "crash")) snprintf(machine.crash, sizeof machine.crash, "%s", value);
}

static void reload(void) {
  static struct stat seen;
  static int loaded;
  const char *path = getenv("NVML_STANDIN_CONTROL");
  struct stat now = {0};
  if (path) stat(path, &now);
  if (loaded && now.st_size == seen.st_size && !memcmp(&now.st_mtim, &seen.st_mtim, sizeof now.st_mtim)) return;
  seen = now, loaded = 1, xidCount = 0;
  machine = (typeof(machine)){ .count = 8, .driver = "580.105.08" };
  for (int i = 0; i < MAX_GPUS; i++) {
#define X(name, initial) gpus[i].name = initial;
    READINGS(X)
#undef X
    strcpy(gpus[i].name, "NVIDIA H100 80GB HBM3");
    gpus[i].processCount = 0;
  }
  FILE *file = path ? fopen(path, "r") : NULL;
  char line[4096];
  while (file && fgets(line, sizeof line, file)) {
    char *end = strchr(line, '\n'), *space = strchr(line, ' ');
    if (!end || !space) continue;
    *end = *space = 0;
    applyLine(line, space + 1);
  }
  if (file) fclose(file);
}

// Appends a line to the file that NVML_STANDIN_LOG names, for tests of what was and was not called.
static void record(const char *what, int number) {
  const char *path = getenv("NVML_STANDIN_LOG");
  int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;
  if (file >= 0) dprintf(file, "%s %d\n", what, number), close(file);
}

// A stage is "init" or "read". A hang lasts until the process is killed.
static void misbehave(const char *stage) {
  reload();
  if (!strcmp(machine.crash, stage)) raise(SIGSEGV), abort();
  if (strcmp(machine.hang, stage)) return;
  record("hang", getpid());
  for (;;) pause();
}

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}
