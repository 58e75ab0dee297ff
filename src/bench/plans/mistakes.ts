import { UserError } from "../../core/errors.ts";
import type { KeyPath, TomlFile } from "../../system/toml.ts";

/** Past this many, the file is hardly a plan. */
const MAX_MISTAKES = 20;

/** Its message is the first of them. */
export class PlanError extends UserError {
  readonly mistakes: readonly string[];

  constructor(mistakes: readonly string[]) {
    super(mistakes[0] ?? "");
    this.mistakes = mistakes;
  }
}

/** Gathers what is wrong with one file, so that one round of editing can mend it all. */
export class Mistakes {
  private readonly found = new Map<string, number>();
  private readonly file: string;
  private readonly lineOf: TomlFile["lineOf"];

  constructor(file: string, lineOf: TomlFile["lineOf"]) {
    this.file = file;
    this.lineOf = lineOf;
  }

  where(path: KeyPath): string {
    const line = this.lineOf(path);
    return line === null ? this.file : `${this.file}, line ${line}`;
  }

  add(path: KeyPath, message: string): void {
    this.found.set(`${this.where(path)}: ${message}`, this.lineOf(path) ?? 0);
    if (this.found.size >= MAX_MISTAKES) this.throwAny();
  }

  /** Undefined when `read` throws a UserError, which is noted. */
  attempt<T>(path: KeyPath, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof UserError) || error instanceof PlanError) throw error;
      this.add(path, error.message);
      return undefined;
    }
  }

  throwAny(): void {
    if (this.found.size > 0) throw new PlanError([...this.found].sort((a, b) => a[1] - b[1]).map(([text]) => text));
  }
}
