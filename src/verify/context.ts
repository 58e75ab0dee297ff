// Runs programs within the time budget, and keeps what they print.
import { spawn } from "node:child_process";
import { codeOf, messageOf } from "../core/errors.ts";
import { MIB } from "../core/units.ts";
import { programPath } from "../system/programs.ts";

/** `run` takes SIGTERM as the order to stop its jobs. One that is stuck in a driver is not waited for. */
const GRACE_MS = 5000;
/** `nvidia-smi -q -x` prints about a MiB for eight cards. */
const MAX_OUTPUT_CHARACTERS = 16 * MIB;

export interface ProgramOutput {
  command: string[];
  status: number | null;
  stdout: string;
  stderr: string;
  /** Why it has no exit status. `missing`: it is not installed. `budget`: our time ran out. `limit`: its own did. */
  cut: "missing" | "budget" | "limit" | null;
}

export interface VerifyContext {
  stateDir: string;
  program(command: string[], limitSeconds: number, env?: NodeJS.ProcessEnv): Promise<ProgramOutput>;
  /** Our own program, as a user would run it, with --json. */
  ours(args: string[], limitSeconds: number): Promise<ProgramOutput>;
}

function runProgram(
  command: string[],
  limitSeconds: number,
  env: NodeJS.ProcessEnv,
  over: AbortSignal,
): Promise<ProgramOutput> {
  const ran: ProgramOutput = { command, status: null, stdout: "", stderr: "", cut: over.aborted ? "budget" : null };
  if (over.aborted) return Promise.resolve(ran);
  return new Promise((resolve) => {
    // In a session of its own, so that Ctrl-C reaches it through us and is not taken for its failure.
    const child = spawn(command[0] ?? "", command.slice(1), { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const finish = (): void => {
      clearTimeout(timer);
      over.removeEventListener("abort", outOfBudget);
      child.kill("SIGKILL");
      for (const stream of child.stdio) stream?.destroy();
      child.unref();
      resolve(ran);
    };
    const cut = (why: ProgramOutput["cut"]): void => {
      if (ran.cut) return;
      ran.cut = why;
      child.kill("SIGTERM");
      clearTimeout(timer);
      timer = setTimeout(finish, GRACE_MS);
    };
    const outOfBudget = (): void => cut("budget");
    let timer = setTimeout(() => cut("limit"), limitSeconds * 1000);
    over.addEventListener("abort", outOfBudget);
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text: string) => {
        if (ran[name].length < MAX_OUTPUT_CHARACTERS) ran[name] += text;
      });
    }
    child.once("error", (error) => {
      if (codeOf(error) === "ENOENT") ran.cut = "missing";
      ran.stderr += messageOf(error);
    });
    child.once("close", (status) => {
      if (!ran.cut) ran.status = status;
      finish();
    });
  });
}

/** `over` fires when the budget is spent or the user interrupts. */
export function openVerifyContext(
  stateDir: string,
  over: AbortSignal,
  keep: (ran: ProgramOutput) => void,
): VerifyContext {
  const program: VerifyContext["program"] = async (command, limitSeconds, env = {}) => {
    const ran = await runProgram(command, limitSeconds, { ...process.env, ...env }, over);
    keep(ran);
    return ran;
  };
  const self = [process.execPath, programPath("cli"), "--json", "--state-dir", stateDir];
  return { stateDir, program, ours: (args, limitSeconds) => program([...self, ...args], limitSeconds) };
}

/** What to report of a program that did not give its answer. */
export function noAnswerFinding({ cut, status, stdout, stderr }: ProgramOutput): {
  status: "fail" | "not-run";
  detail: string;
} {
  if (cut === "budget") return { status: "not-run", detail: "It was stopped before its end." };
  if (cut === "limit") return { status: "fail", detail: "It did not finish within its time limit." };
  const words = (stderr.trim() || stdout.trim()).split("\n").at(-1)?.slice(0, 300);
  const how = status === null ? "It gave no exit status" : `It ended with status ${status}`;
  return { status: "fail", detail: `${how}: ${words || "nothing was printed"}` };
}
