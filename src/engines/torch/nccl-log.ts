// NCCL tells which transports it chose only in its log.

/** Whatever the user set, since other subsystems write a line for every collective. */
export const logTo = (path: string): NodeJS.ProcessEnv => ({
  NCCL_DEBUG: "INFO",
  NCCL_DEBUG_SUBSYS: "INIT,NET",
  NCCL_DEBUG_FILE: path,
});

/** It sums within an NVSwitch. That a card supports it, as another line says, does not mean that it was set up. */
const NVLS = / NCCL INFO (?:NVLS comm 0x|Connected NVLS|.* [1-9]\d* nvls channels)/;

/**
 * Those of the connections that it made, without the number of an adapter or of a GPU in between: `P2P/CUMEM`,
 * `P2P/indirect`, `SHM/direct/direct`, `NET/Socket`, `NET/IB/GDRDMA`, `NVLS`. Its "Using network" line is no guide,
 * since one node prints that too and never uses the network.
 */
export function transportsIn(log: string): string[] {
  const found = [...log.matchAll(/ NCCL INFO (?:Channel|Ring|CollNet) .* via (\w[\w/()[\] -]*?)(?: comm 0x.*)?\s*$/gm)];
  const named = found.map(([, via = ""]) => via.replace(/\/\d+(\(\d+\)|\[\w+\])?(?=\/|$)/, ""));
  return [...new Set([...named, ...(NVLS.test(log) ? ["NVLS"] : [])])].sort();
}
