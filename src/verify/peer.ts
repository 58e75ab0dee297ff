// Asks one of our Python scripts to time plain PyTorch on a GPU.
import * as z from "zod";
import { parseJson } from "../system/files.ts";
import { builtFile } from "../system/programs.ts";
import { noAnswerFinding, type VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";

/** Importing PyTorch from a network disk can take most of a minute. */
const LIMIT_SECONDS = 90;

const skippedSchema = z.object({ skipped: z.string() });

interface Question<Answer> {
  python: string;
  script: string;
  args: string[];
  gpuId: string;
  answer: z.ZodType<Answer>;
}

/** Its answer, or else the finding that says why it gave none. */
export async function askPeer<Answer>(
  bench: VerifyContext,
  { python, script, args, gpuId, answer }: Question<Answer>,
): Promise<{ answer: Answer } | Finding> {
  const command = [python, builtFile(`python/${script}`), ...args];
  const ran = await bench.program(command, LIMIT_SECONDS, { CUDA_VISIBLE_DEVICES: gpuId });
  if (ran.cut === "missing") return { status: "skipped", detail: `${python} was not found. Name one with --python.` };
  const printed = parseJson(ran.stdout.trim().split("\n").at(-1) ?? "");
  const skipped = skippedSchema.safeParse(printed).data?.skipped;
  if (skipped !== undefined) return { status: "skipped", detail: skipped };
  const parsed = answer.safeParse(printed);
  return parsed.success ? { answer: parsed.data } : noAnswerFinding(ran);
}
