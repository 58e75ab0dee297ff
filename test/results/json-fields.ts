// The commands whose JSON is held to the first release's, and the fields of a document.

/** Run in this order on fixtures/state-1, with two stand-in GPUs. RULES is a rules file. */
export const COMMANDS = [
  "queue",
  "history",
  "show my2n3h38fzvl",
  "show my2n3gxc2odc",
  "check --last",
  "export --format json",
  "queue resume",
  "queue wait",
  "snapshot",
  "stream --count 1",
  "devices",
  "workloads",
  "run matmul --quick --device cpu,0 --set size=32,64 --tag new",
  "run bandwidth --quick --device 0 --set mib=1 --tag a --repeat 2",
  "run bandwidth --quick --device 0 --set mib=1 --tag b --repeat 2",
  "compare a b",
  "check --quick --rules RULES",
  "profile -- sleep 1",
  "queue pause",
  "run matmul --quick --device cpu --detach",
  "queue stop all",
];

/** Each path in a document, as `.gpus[].name`, with the types that it has there. Null has none. */
export function fieldsOf(value: unknown, path = "", found: Record<string, string[]> = {}): Record<string, string[]> {
  const type = Array.isArray(value) ? "array" : typeof value;
  found[path] = [...new Set([...(found[path] ?? []), ...(value === null ? [] : [type])])];
  if (Array.isArray(value)) for (const each of value) fieldsOf(each, `${path}[]`, found);
  else if (value && typeof value === "object")
    for (const [key, each] of Object.entries(value)) fieldsOf(each, `${path}.${key}`, found);
  return found;
}
