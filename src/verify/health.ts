import { checkReportSchema } from "../core/check.ts";
import { parseJson } from "../system/files.ts";
import { noAnswerFinding, type VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";

const LIMIT_SECONDS = 90;
const STATUS = { pass: "pass", warn: "pass", fail: "fail", "not-judged": "skipped" } as const;

export async function checkHealth(bench: VerifyContext, deviceIds: readonly string[]): Promise<Finding> {
  const ran = await bench.ours(["check", "--quick", "--device", deviceIds.join()], LIMIT_SECONDS);
  const check = ran.cut ? undefined : checkReportSchema.safeParse(parseJson(ran.stdout)).data;
  if (!check) return noAnswerFinding(ran);
  const rows = [{ id: "machine", findings: check.findings }, ...check.devices].flatMap(({ id, findings }) =>
    findings
      .filter(({ verdict }) => verdict !== "pass")
      .map(({ rule, verdict, message }) => [id, rule, verdict, message]),
  );
  const table = rows.length > 0 ? [["Device", "Rule", "Verdict", "Message"], ...rows] : undefined;
  return { status: STATUS[check.verdict], detail: `Its verdict is ${check.verdict}.`, table };
}
