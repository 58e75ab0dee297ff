// What the C that ptx-to-c.ts makes shares with the stand-in driver.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  double flops, bytes;
  // A CUresult, after a load or store that the driver refused.
  int status;
  // The memory that was last accessed, when it is sound, and the last cell.
  uint64_t address, length;
  char *data, *last;
} Launch;

#define KERNEL(name) static void name(Launch *launch, void **parameters, uint32_t thread, uint32_t threads, uint32_t block, uint32_t blocks)
struct CUfunc_st { const char *name; void (*run)(Launch *, void **, uint32_t, uint32_t, uint32_t, uint32_t); };
extern struct CUfunc_st standinKernels[];
extern const char standinPtx[];

// The host's memory behind an access, or NULL and a status when it is misaligned or outside the context's allocations.
char *standinAccess(Launch *launch, uint64_t address, size_t bytes);

static inline char *checked(Launch *launch, uint64_t address, size_t bytes) {
  uint64_t offset = address - launch->address;
  int known = offset < launch->length && bytes <= launch->length - offset && address % bytes == 0;
  launch->bytes += bytes;
  return launch->last = known ? launch->data + offset : standinAccess(launch, address, bytes);
}
#define ACCESS(Type, address, count) Type *cell = (Type *)checked(launch, address, count * sizeof(Type)); if (!cell) return;

static inline float floatOf(uint32_t bits) { return (union { uint32_t bits; float value; }){ bits }.value; }
