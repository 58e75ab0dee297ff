// A file that is there while a job measures, so that every sampler of that state directory can keep out of its way.
import { existsSync, rmSync } from "node:fs";
import { codeOf } from "../core/errors.ts";
import { writeWhole } from "./files.ts";

const pathIn = (stateDir: string): string => `${stateDir}/measuring`;

export const isMarkedMeasuring = (stateDir: string): boolean => existsSync(pathIn(stateDir));

/** A job does not depend on it, so a disk that refuses is no error. */
export function markMeasuring(stateDir: string, measuring: boolean): void {
  try {
    if (measuring) writeWhole(pathIn(stateDir), "", { durable: false });
    else rmSync(pathIn(stateDir), { force: true });
  } catch (error) {
    if (!codeOf(error)) throw error;
  }
}
