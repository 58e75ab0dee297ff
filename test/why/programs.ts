import { type ChildProcess, spawn } from "node:child_process";
import { dirname, join } from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import { until } from "../support/until.ts";

export const RANKS = join(ROOT, "test/why/programs/ranks.py");
export const SINGLE = join(ROOT, "test/why/programs/single.py");

export const withPySpy = (context: TestContext) => ({ PATH: `${dirname(need(context, "pySpy"))}:${process.env.PATH}` });

export function torchrun(context: TestContext, ranks: number, mode: string): string[] {
  const address = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"];
  return [need(context, "torch"), "-m", "torch.distributed.run", ...address, `--nproc-per-node=${ranks}`, RANKS, mode];
}

/** Starts a program, and waits until it has printed these words. */
export async function running([program = "", ...args]: string[], words: string): Promise<ChildProcess> {
  const child = spawn(program, args, { env: { ...process.env, GLOO_SOCKET_IFNAME: "lo" } });
  onTestFinished(async () => {
    // torchrun ends its ranks, which are in sessions of their own.
    if (child.kill("SIGTERM") && child.kill("SIGCONT")) await new Promise((resolve) => child.once("exit", resolve));
  });
  let printed = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (text) => {
      printed += text;
    });
  await until(
    () => `"${words}" in ${printed}`,
    () => printed.includes(words),
    120_000,
  );
  return child;
}
