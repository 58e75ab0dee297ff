// checks/ID.plan.json is a check that has no verdict yet, and checks/ID.json one that has.
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type * as z from "zod";
import { type CheckReport, checkReportSchema } from "../core/check.ts";
import { UserError } from "../core/errors.ts";
import { listIfThere, makePrivateFolder, parseJson, readIfThere, writeWhole } from "../system/files.ts";
import { type Baseline, baselineSchema, type OpenCheck, openCheckSchema } from "./open-check.ts";

const SCHEMA = 1;

export class CheckStore {
  private readonly folder: string;

  constructor(stateDir: string) {
    this.folder = join(stateDir, "checks");
  }

  private write(name: string, content: object): void {
    makePrivateFolder(this.folder);
    writeWhole(join(this.folder, name), `${JSON.stringify({ schema: SCHEMA, content })}\n`);
  }

  private read<T>(name: string, shape: z.ZodType<T>): T | null {
    const path = join(this.folder, name);
    const text = readIfThere(path);
    if (text === null) return null;
    const { schema, content } = (parseJson(text) ?? {}) as { schema?: unknown; content?: unknown };
    const parsed = shape.safeParse(content);
    if (schema === SCHEMA && parsed.success) return parsed.data;
    throw new UserError(`${path} is damaged, or from a newer gpubench-tui. Upgrade, restore it or delete it.`);
  }

  private idsOf(names: RegExp): string[] {
    return [...new Set(listIfThere(this.folder).flatMap((name) => names.exec(name)?.[1] ?? []))].sort();
  }

  /** Oldest first. */
  ids(): string[] {
    return this.idsOf(/^([a-z0-9]{12})(\.plan)?\.json$/);
  }

  openIds(): string[] {
    return this.idsOf(/^([a-z0-9]{12})\.plan\.json$/);
  }

  open(id: string): OpenCheck | null {
    return this.read(`${id}.plan.json`, openCheckSchema);
  }

  /** Since an open check was last saved. */
  ageMs(id: string): number {
    return (
      Date.now() - (statSync(join(this.folder, `${id}.plan.json`), { throwIfNoEntry: false })?.mtimeMs ?? Date.now())
    );
  }

  saveOpen(check: OpenCheck): void {
    this.write(`${check.id}.plan.json`, check);
  }

  dropOpen(id: string): void {
    rmSync(join(this.folder, `${id}.plan.json`), { force: true });
  }

  report(id: string): CheckReport | null {
    return this.read(`${id}.json`, checkReportSchema);
  }

  /** Of the latest check that has finished. */
  latestReport(): CheckReport | null {
    const id = this.idsOf(/^([a-z0-9]{12})\.json$/).at(-1);
    return id === undefined ? null : this.report(id);
  }

  saveReport(report: CheckReport): void {
    this.write(`${report.id}.json`, report);
    this.dropOpen(report.id);
  }

  baseline(): Baseline {
    return this.read("baseline.json", baselineSchema) ?? {};
  }

  /** Other GPUs keep theirs. */
  addToBaseline(speeds: Baseline): void {
    if (Object.keys(speeds).length > 0) this.write("baseline.json", { ...this.baseline(), ...speeds });
  }
}
