// The kernels that need nothing but the driver. scripts/build-ptx.sh compiles them to kernels.ptx, without a CUDA toolkit.
// Every parameter is 64 bits wide, which is how module.ts passes them.
#include <__clang_cuda_builtin_vars.h>

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE static inline __attribute__((device, always_inline))

typedef unsigned long long Word;
// Each of these is moved by one 128-bit load or store.
typedef Word Pair __attribute__((ext_vector_type(2)));
typedef float Quad __attribute__((ext_vector_type(4)));

DEVICE Word threadNumber() { return (Word)blockIdx.x * blockDim.x + threadIdx.x; }
DEVICE Word threadCount() { return (Word)gridDim.x * blockDim.x; }

// In the order of SHAPES in ../memory-tester.ts.
enum Shape { CONSTANT, ADDRESS, RANDOM, WALKING_BIT, MODULO_20 };

DEVICE Word patternAt(Word index, Word shape, Word seed) {
  if (shape == CONSTANT) return seed;
  if (shape == ADDRESS) return 8 * index ^ seed;
  if (shape == WALKING_BIT) return 1ULL << (index + seed) % 64;
  if (shape == MODULO_20) return (index + seed) % 20 == 0 ? ~0ULL : 0;
  // SplitMix64.
  Word mixed = seed + (index + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

// `first` is the index of this block's first word in all the memory under test.
KERNEL writePattern(Pair *memory, Word pairs, Word first, Word shape, Word seed) {
  for (Word at = threadNumber(); at < pairs; at += threadCount()) {
    Word index = first + 2 * at;
    memory[at] = Pair{patternAt(index, shape, seed), patternAt(index + 1, shape, seed)};
  }
}

enum { LOGGED_WORDS = 64, LOGGED_BY_A_THREAD = 4 };

struct Log {
  Word badWords, badBits, offered;
  struct { Word index, expected, actual; } words[LOGGED_WORDS];
};

// Atomics on one address take turns, so a thread keeps its own count: memory that is all bad must not take minutes.
DEVICE void compare(Word index, Word expected, Word actual, Word &badWords, Word &badBits, Log *log) {
  if (actual == expected) return;
  badBits |= actual ^ expected;
  if (++badWords > LOGGED_BY_A_THREAD) return;
  Word slot = __nvvm_atom_add_gen_ll((long long *)&log->offered, 1);
  if (slot < LOGGED_WORDS) log->words[slot] = {index, expected, actual};
}

// Expects the pattern XOR `flip`. With `invert`, leaves the complement of what it expected, for a later launch to verify.
KERNEL verifyPattern(Pair *memory, Word pairs, Word first, Word shape, Word seed, Word flip, Word invert, Log *log) {
  Word badWords = 0, badBits = 0;
  for (Word at = threadNumber(); at < pairs; at += threadCount()) {
    Word index = first + 2 * at;
    Pair actual = memory[at], expected = {patternAt(index, shape, seed) ^ flip, patternAt(index + 1, shape, seed) ^ flip};
    if (invert) memory[at] = ~expected;
    compare(index, expected.x, actual.x, badWords, badBits, log);
    compare(index + 1, expected.y, actual.y, badWords, badBits, log);
  }
  if (badWords == 0) return;
  __nvvm_atom_add_gen_ll((long long *)&log->badWords, badWords);
  __nvvm_atom_or_gen_ll((long long *)&log->badBits, badBits);
}

// c = a × b, for square row-major matrices whose side is a multiple of 8. A thread keeps 8 × 8 elements in registers,
// and the 16 × 16 threads of a block share their operands through the cache.
KERNEL multiply(const Quad *a, const Quad *b, Quad *c, Word side) {
  Word quads = side / 4, blocksAcross = (side + 127) / 128;
  Word row = (blockIdx.x / (unsigned)blocksAcross * 16 + threadIdx.x / 16) * 8;
  Word column = (blockIdx.x % (unsigned)blocksAcross * 16 + threadIdx.x % 16) * 2;
  if (row >= side || column >= quads) return;
  Quad sums[8][2] = {};
#pragma unroll 1
  for (Word k = 0; k < quads; k++) {
    Quad left[8];
#pragma unroll
    for (int i = 0; i < 8; i++) left[i] = a[(row + i) * quads + k];
#pragma unroll
    for (int step = 0; step < 4; step++) {
      const Quad *right = &b[(4 * k + step) * quads + column];
#pragma unroll
      for (int i = 0; i < 8; i++) sums[i][0] += left[i][step] * right[0], sums[i][1] += left[i][step] * right[1];
    }
  }
#pragma unroll
  for (int i = 0; i < 8; i++) c[(row + i) * quads + column] = sums[i][0], c[(row + i) * quads + column + 1] = sums[i][1];
}

// sums = c × weights, a row for each thread.
KERNEL weighRows(const Quad *c, const Quad *weights, float *sums, Word side) {
  Word row = threadNumber(), quads = side / 4;
  if (row >= side) return;
  Quad sum = {};
#pragma unroll 4
  for (Word k = 0; k < quads; k++) sum += c[row * quads + k] * weights[k];
  sums[row] = sum.x + sum.y + sum.z + sum.w;
}
