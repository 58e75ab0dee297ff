// The surroundings of whoever queues a command: variables, umask and limits. All text in them is bytes.
import { execFile } from "node:child_process";
import * as z from "zod";
import { EXIT, UserError } from "../core/errors.ts";
import { isSecretVariable } from "../core/secrets.ts";
import { parseJson } from "../system/files.ts";
import { ownLimits } from "../system/limits.ts";
import { bytesOf, ownBytes, textOf } from "./bytes.ts";

const LOGIN_TIMEOUT_MS = 20_000;
/** Start-up files may print too. */
const MARK = "@environment ";
/** These belong to a login or an allocation, and not to an experiment, so a rerun has its caller's. */
const CALLERS_OWN =
  /^(SSH_|SLURMD?_|VSCODE_|TMUX|DBUS_|KRB5CC|XAUTHORITY$|DISPLAY$|XDG_RUNTIME_DIR$|STY$|CUDA_DEVICE_ORDER$|GPUBENCH_TUI_)|SESSION_(ID|KEY)$|_VISIBLE_DEVICES$/;

const digits = z.string().regex(/^(\d+|unlimited)$/);
const limitsSchema = z.object({
  nice: z.number().int(),
  cpus: z.string().regex(/^[\da-f]+$/),
  resources: z.array(z.object({ name: z.string(), soft: digits, hard: digits })),
});
/** `set` are the variables of its sweep. */
const exactSchema = z.object({ argv: z.array(z.string()), cwd: z.string(), set: z.array(z.string()) });

const surroundingsSchema = z.object({
  variables: z.array(z.string()),
  umask: z.number(),
  limits: limitsSchema.nullable(),
  /** By their ids. Only the submitter can write this file, so what runs is taken from here. */
  commands: z.record(z.string(), exactSchema).default({}),
});

/** What a result keeps for `history rerun`. */
const keptSchema = surroundingsSchema.omit({ limits: true }).extend({ secretNames: z.array(z.string()) });

export type Surroundings = z.infer<typeof surroundingsSchema>;
export type ExactCommand = z.infer<typeof exactSchema>;
export type KeptSurroundings = z.infer<typeof keptSchema>;

const listOf = (env: NodeJS.ProcessEnv): string[] => Object.entries(env).map((pair) => bytesOf(pair.join("=")));
const nameOf = (variable: string): string => variable.split("=", 1)[0] as string;
const valueIn = (variable: string): string => variable.slice(nameOf(variable).length + 1);

/** As state format 1 has it. */
const textSchema = z
  .object({ env: z.record(z.string(), z.string()), umask: z.number() })
  .transform(({ env, umask }): Surroundings => ({ variables: listOf(env), umask, limits: null, commands: {} }));

export const parseSurroundings = (text: string | null): Surroundings | undefined =>
  surroundingsSchema.or(textSchema).safeParse(parseJson(text)).data;

export const parseKept = (text: string | null): KeptSurroundings | undefined =>
  keptSchema.safeParse(parseJson(text)).data;

export const envOf = (variables: readonly string[]): NodeJS.ProcessEnv =>
  Object.fromEntries(variables.map((each) => [nameOf(each), textOf(valueIn(each))]));

/** With these in place of any of the same names, and without those named in `unset`. */
export function withVariables(all: readonly string[], set: readonly string[], unset: readonly string[] = []): string[] {
  const replaced = new Set([...set.map(nameOf), ...unset]);
  return [...all.filter((each) => !replaced.has(nameOf(each))), ...set];
}

export function ownSurroundings(): Surroundings {
  const variables = ownBytes("environ") ?? listOf(process.env);
  return { variables, umask: process.umask(), limits: ownLimits(), commands: {} };
}

/** A command that ssh starts has not been through the user's profile. The line suits sh, csh and fish alike. */
export function loginSurroundings(): Promise<Surroundings> {
  const print = `console.log("\\n${MARK}"+JSON.stringify({env:process.env,umask:process.umask()}))`;
  const shell = process.env.SHELL || "sh";
  return new Promise((resolve, reject) => {
    const child = execFile(shell, ["-l"], { timeout: LOGIN_TIMEOUT_MS }, (_, stdout) => {
      const line = stdout.split("\n").find((each) => each.startsWith(MARK));
      const found = parseSurroundings(line?.slice(MARK.length) ?? null);
      const problem = `\`${shell} -l\` did not give its environment, so nothing was queued. Look at its start-up files.`;
      if (found) resolve({ ...found, limits: ownLimits() });
      else reject(new UserError(problem, EXIT.failed));
    });
    child.stdin?.on("error", () => {}).end(`exec '${process.execPath.replaceAll("'", "'\\''")}' -e '${print}'\n`);
  });
}

/** A result has a command's text, so its bytes are kept only where those differ. */
export function withoutSecrets({ variables, umask, commands }: Surroundings): KeptSurroundings {
  const isSecret = (each: string): boolean => isSecretVariable(nameOf(each), valueIn(each));
  const own = variables.filter((each) => !CALLERS_OWN.test(nameOf(each)));
  const swept = Object.values(commands).flatMap(({ set }) => set);
  const isText = (bytes: string): boolean => bytesOf(textOf(bytes)) === bytes;
  const inexact = Object.entries(commands).filter(([, { argv, cwd }]) => ![...argv, cwd].every(isText));
  return {
    variables: own.filter((each) => !isSecret(each)),
    umask,
    secretNames: [...new Set([...own, ...swept].filter(isSecret).map(nameOf))],
    commands: Object.fromEntries(inexact.map(([id, exact]) => [id, { ...exact, set: [] }])),
  };
}

/** The variables that a command had, with the secrets that the caller has now. */
export function restored(kept: KeptSurroundings, caller: Surroundings, id: string): Surroundings {
  const given = new Set(caller.variables.map(nameOf));
  const missing = kept.secretNames.filter((name) => !given.has(name));
  if (missing.length > 0)
    throw new UserError(
      `Job ${id} ran with ${missing.join(", ")}, and secrets are not kept. Set each again; \`${missing[0]}=\` goes without one.`,
    );
  const taken = caller.variables.filter(
    (each) => CALLERS_OWN.test(nameOf(each)) || kept.secretNames.includes(nameOf(each)),
  );
  return { ...caller, umask: kept.umask, variables: withVariables(kept.variables, taken) };
}
