// NCCL tells which transports it chose only in its log.

/** Whatever the user set, since other subsystems write a line for every collective. */
export const logTo = (path: string): NodeJS.ProcessEnv => ({
  NCCL_DEBUG: "INFO",
  NCCL_DEBUG_SUBSYS: "INIT,NET",
  NCCL_DEBUG_FILE: path,
});

/**
 * Those of the connections that it made, without the adapter's number: `P2P/CUMEM`, `SHM/direct/direct`, `NET/Socket`,
 * `NET/IB/GDRDMA`. Its "Using network" line is no guide, since one node prints that too and never uses the network.
 */
export function transportsIn(log: string): string[] {
  const found = [...log.matchAll(/ NCCL INFO (?:Channel|Ring) .* via (\w[\w/() -]*?)(?: comm 0x.*)?\s*$/gm)];
  const named = found.map(([, via = ""]) => via.replace(/\/\d+(\(\d+\))?(?=\/|$)/, ""));
  return [...new Set(named)].sort();
}
