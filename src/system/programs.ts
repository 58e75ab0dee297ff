import { existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A file of the build. This module is two folders below the package's root both as source and when bundled. */
export function builtFile(path: string): string {
  return fileURLToPath(new URL(`../../dist/${path}`, import.meta.url));
}

/** The built form of `NAME.main.ts`, to start as a process or worker. */
export function programPath(name: string): string {
  return builtFile(`js/${name}.js`);
}

/** Gives a function that says whether the build has since been replaced or removed, as by an upgrade. */
export function watchBuild(): () => boolean {
  const stamp = (): string => {
    const stats = statSync(programPath("runner"), { throwIfNoEntry: false });
    return `${stats?.ino} ${stats?.mtimeMs} ${existsSync(programPath("job"))}`;
  };
  const first = stamp();
  return () => stamp() !== first;
}
