// What the stand-in cuBLAS needs of the stand-in driver.
#include <cuda.h>

// The current context, or NULL, and its card's compute capability.
CUcontext standinCurrent(int *major, int *createStatus);
// The host's memory behind a range of the current context's, or NULL when the range is not all in one allocation.
void *standinResolve(const void *pointer, size_t bytes);

typedef enum { SOUND, WRONG, NOT_A_NUMBER, IDLE, HANGS, DEAD, FLIPPED } Fault;
// Moves the card's clock on by the time that this work takes, and says how the kernel is to misbehave.
Fault standinLaunch(double flops, double bytes);
