// index.jsonl has a short line for each result, so that a filter need not open them all. It is only a cache: the
// result files are the truth, a line that is missing or torn is made again, and the file can be deleted at any time.
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Filterable } from "../core/filter.ts";
import { parseJson, writePrivate } from "../system/files.ts";

export class ResultIndex {
  private readonly path: string;

  constructor(stateDir: string) {
    this.path = join(stateDir, "index.jsonl");
  }

  get bytes(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }

  read(): Map<string, Filterable> {
    const entries = new Map<string, Filterable>();
    let text = "";
    try {
      text = readFileSync(this.path, "utf8");
    } catch {
      // Without it every result is opened.
    }
    for (const line of text.split("\n")) {
      const fields = line ? parseJson(line) : undefined;
      if (!Array.isArray(fields) || fields.length < 10) continue;
      const [id, workload, tag, engine, status, finishedAt, deviceId, kind, index, name, ownName] = fields;
      entries.set(id, {
        id,
        workload,
        name: ownName,
        tag,
        engine,
        status,
        finishedAt,
        device: { id: String(deviceId), kind, index, name: String(name) },
      });
    }
    return entries;
  }

  add(results: readonly Filterable[]): void {
    const lines = results.map(
      ({ id, workload, name, tag, engine, status, finishedAt, device }) =>
        // The line end comes first, so that a line that was cut short does not swallow the next.
        `\n${JSON.stringify([id, workload, tag, engine, status, finishedAt, device.id, device.kind, device.index, device.name, ...(name ? [name] : [])])}`,
    );
    try {
      if (lines.length > 0) writePrivate(this.path, lines.join(""), "a");
    } catch {
      // A full or read-only disk only makes the next search slower.
    }
  }

  /** After a deletion, so that no trace of the result stays. */
  drop(ids: ReadonlySet<string>): void {
    const kept = [...this.read().values()].filter(({ id }) => !ids.has(id));
    rmSync(this.path, { force: true });
    this.add(kept);
  }
}
