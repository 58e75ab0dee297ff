// Asks the user's Python about one framework. It runs doctor_probe.py, since importing one can hang or crash.
import { spawn } from "node:child_process";
import * as z from "zod";
import { maybe, maybeFlag, maybeNumber, maybeText } from "../core/fields.ts";
import { parseJson } from "../system/files.ts";
import { eachLine } from "../system/lines.ts";
import { builtFile } from "../system/programs.ts";

/** Importing PyTorch from a network disk can take most of a minute, and so can a driver's start. */
const TIMEOUT_SECONDS = 90;
const MARK = "DOCTOR ";

const names = z.array(z.string()).default([]);
const factsSchema = z.object({
  /** Null when the script did not start. */
  installed: maybe(z.array(z.string())),
  pythonMinor: maybeNumber,
  machine: maybeText,
  prefix: maybeText,
  /** libcuda as this Python finds it: cuInit's status and the newest CUDA that it supports, as in 12080. */
  driver: maybe(z.object({ error: maybeText, status: maybeNumber, version: maybeNumber, path: maybeText })),
  version: maybeText,
  cuda: maybeText,
  hip: maybeText,
  /** By the framework's own word. */
  usable: maybeFlag,
  complaint: maybeText,
  architectures: names,
  cudnnError: maybeText,
  fromConda: z.boolean().default(false),
  ownLibraries: names,
  loadedLibraries: names,
  /** Why the framework did not load, or how its process crashed. */
  error: maybeText,
  done: z.boolean().default(false),
});

export type Framework = "torch" | "jax" | "tensorflow";

export type PythonFacts = z.infer<typeof factsSchema> & {
  python: string;
  /** Why it did not finish, when that says nothing of the framework. */
  interrupted: string | null;
};

const CRASHES: readonly (string | null)[] = ["SIGSEGV", "SIGABRT", "SIGILL", "SIGBUS", "SIGFPE"];

export function probePython(python: string, framework: Framework, env: NodeJS.ProcessEnv): Promise<PythonFacts> {
  const child = spawn(python, [builtFile("python/doctor_probe.py"), framework], {
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const told = {};
  let lastWords = "";
  return new Promise((resolve) => {
    const finish = (how: string, crashed = false): void => {
      clearTimeout(timer);
      // A process inside a driver may never end, so it is not waited for.
      child.kill("SIGKILL");
      for (const stream of child.stdio) stream?.destroy();
      child.unref();
      const facts = factsSchema.safeParse(told).data ?? factsSchema.parse({});
      if (crashed) facts.error ??= how;
      resolve({ ...facts, python, interrupted: facts.done || crashed ? null : how });
    };
    const timer = setTimeout(finish, 1000 * TIMEOUT_SECONDS, `it gave no answer in ${TIMEOUT_SECONDS} s`);
    child.on("error", ({ message }) => finish(message));
    if (child.pid === undefined) return;
    eachLine(child.stdout, (line) => {
      if (line.startsWith(MARK)) Object.assign(told, parseJson(line.slice(MARK.length)));
      if ("done" in told) finish("");
    });
    eachLine(child.stderr, (line) => {
      lastWords = line.trim().slice(0, 300) || lastWords;
    });
    child.on("close", (status, signal) =>
      finish(`it ended with ${signal ?? `status ${status}`}${lastWords && `: ${lastWords}`}`, CRASHES.includes(signal)),
    );
  });
}

/** The first line of a framework's own words, without the place in its source. */
export const firstLine = (text: string): string =>
  (text.split("\n")[0] ?? "")
    .replace(/ \(Triggered internally.*/, "")
    .slice(0, 400)
    .replace(/[.\s]+$/, "");
