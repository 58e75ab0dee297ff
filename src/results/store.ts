import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UserError } from "../core/errors.ts";
import { type Filterable, passes, type ResultFilter } from "../core/filter.ts";
import { readonlyRefusal } from "../core/readonly.ts";
import { type Result, resultSchema } from "../core/result.ts";
import { suggest } from "../core/strings.ts";
import { listIfThere, makePrivateFolder, parseJson, readIfThere, writeWhole } from "../system/files.ts";
import { usingStateDir } from "../system/state-dir.ts";
import { CommandLog } from "./command-log.ts";
import { ResultIndex } from "./result-index.ts";

const SCHEMA = 1;

export interface Search {
  filter?: ResultFilter;
  /** Only the latest so many. */
  limit?: number;
  /** Results that the caller already has, and that need not be read again. */
  known?: readonly Result[];
}

export interface Found {
  /** Oldest first. */
  results: Result[];
  /** How many more, older ones pass the filter. */
  older: number;
  /** A line for each file that could not be read. */
  problems: string[];
}

/** One file for each result, written once. Ids sort by the time they were queued. */
export class ResultStore {
  private readonly stateDir: string;
  private readonly folder: string;
  private readonly index: ResultIndex;
  private readonly readonly: boolean;

  constructor(stateDir: string, { readonly = false } = {}) {
    this.stateDir = stateDir;
    this.folder = join(stateDir, "results");
    this.index = new ResultIndex(stateDir);
    this.readonly = readonly;
  }

  private path(id: string): string {
    return join(this.folder, `${id}.json`);
  }

  save(result: Result): void {
    makePrivateFolder(this.folder);
    writeWhole(this.path(result.id), `${JSON.stringify({ schema: SCHEMA, result })}\n`);
    this.index.add([result]);
  }

  private environmentPath(id: string): string {
    return join(this.stateDir, "environments", `${id}.json`);
  }

  /** A command's variables, for a rerun. They are in no result, and so in no export. */
  saveEnvironment(id: string, text: string): void {
    makePrivateFolder(join(this.stateDir, "environments"));
    writeWhole(this.environmentPath(id), text, { durable: false });
  }

  environment(id: string): string | null {
    return usingStateDir(this.stateDir, () => readIfThere(this.environmentPath(id)));
  }

  has(id: string): boolean {
    return existsSync(this.path(id));
  }

  delete(ids: readonly string[]): void {
    if (this.readonly) throw readonlyRefusal("deleting results");
    usingStateDir(this.stateDir, () => {
      for (const id of ids) {
        new CommandLog(this.stateDir, id).delete();
        rmSync(this.environmentPath(id), { force: true });
        rmSync(this.path(id), { force: true });
      }
      this.index.drop(new Set(ids));
    });
  }

  /** Changes whenever a result is stored or removed, even on a file system that keeps coarse times. */
  stamp(): string {
    return existsSync(this.folder)
      ? usingStateDir(this.stateDir, () => `${statSync(this.folder).mtimeMs} ${this.index.bytes}`)
      : "absent";
  }

  /** Oldest first. */
  ids(): string[] {
    return usingStateDir(this.stateDir, () => listIfThere(this.folder))
      .filter((name) => /^[a-z0-9]+\.json$/.test(name))
      .map((name) => name.slice(0, -".json".length))
      .sort();
  }

  /** Null when there is none. A file that cannot be understood is a UserError. */
  read(id: string): Result | null {
    const path = this.path(id);
    const text = usingStateDir(this.stateDir, () => readIfThere(path));
    if (text === null) return null;
    const { schema, result } = (parseJson(text) ?? {}) as { schema?: unknown; result?: unknown };
    if (typeof schema === "number" && schema > SCHEMA) {
      throw new UserError(`${path} is in format ${schema}, from a newer gpubench-tui. Upgrade to read it.`);
    }
    const parsed = resultSchema.safeParse(result);
    // The name is what `show` and `delete` go by, so a file that was copied under another takes that one.
    if (parsed.success) return { ...parsed.data, id };
    throw new UserError(`${path} is damaged: it is not a whole result. ${this.setAside(path)}`);
  }

  private setAside(path: string): string {
    const aside = existsSync(`${path}.damaged`) ? `${path}.${Date.now()}.damaged` : `${path}.damaged`;
    try {
      if (!this.readonly) renameSync(path, aside);
    } catch {
      // It is reported again next time.
    }
    return existsSync(path) ? "Restore it from a backup, or delete it." : `It has been set aside as ${aside}.`;
  }

  tryRead(id: string, problems: string[] = []): Result | null {
    try {
      return this.read(id);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      problems.push(messageOf(error));
      return null;
    }
  }

  /** What filters see of every result, oldest first. */
  entries(problems: string[] = []): Filterable[] {
    const indexed = this.index.read();
    const added: Filterable[] = [];
    const entries = this.ids().flatMap((id) => {
      const entry = indexed.get(id);
      const result = entry ? null : this.tryRead(id, problems);
      if (!result) return entry ?? [];
      const { workload, name, tag, engine, status, finishedAt, device } = result;
      added.push({ id, workload, name, tag, engine, status, finishedAt, device });
      return added.slice(-1);
    });
    if (!this.readonly) this.index.add(added);
    return entries;
  }

  find({ filter = {}, limit = Number.POSITIVE_INFINITY, known = [] }: Search = {}): Found {
    const problems: string[] = [];
    const filtered = Object.values(filter).some((part) => part !== undefined);
    const ids = filtered
      ? this.entries(problems).flatMap((entry) => (passes(entry, filter) ? entry.id : []))
      : this.ids();
    const cached = new Map(known.map((result) => [result.id, result]));
    const results: Result[] = [];
    while (results.length < limit && ids.length > 0) {
      const id = ids.pop() as string;
      const result = cached.get(id) ?? this.tryRead(id, problems);
      if (result) results.push(result);
    }
    return { results: results.reverse(), older: ids.length, problems };
  }
}

/** The one id that the user means by an id, or by its start or end. */
export function matchId(given: string, ids: readonly string[], noun: string): string {
  if (ids.includes(given)) return given;
  const [only, ...others] = ids.filter((id) => given !== "" && (id.startsWith(given) || id.endsWith(given)));
  if (only === undefined) throw new UserError(`There is no ${noun} "${given}". ${suggest(given, ids)}`);
  if (others.length === 0) return only;
  throw new UserError(`"${given}" fits ${others.length + 1} ids, such as ${only} and ${others[0]}. Give more of it.`);
}
