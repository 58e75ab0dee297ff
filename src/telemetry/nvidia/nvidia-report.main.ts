// Prints one card's full report as JSON. Arguments: the path of nvidia-smi, and the card's UUID or PCI address.
import childProcess from "node:child_process";
import type { Element } from "node-nvidia-smi";
import { messageOf } from "../../core/errors.ts";
import type { FullReport, ReportLine } from "../../core/full-report.ts";
import { MIB } from "../../core/units.ts";
import { smiErrorNotice } from "./smi-errors.ts";
import { pciAddress } from "./values.ts";

const MAX_OUTPUT_BYTES = 32 * MIB;
const LEFT_OUT = new Set(["$", "supported_clocks", "accounted_processes"]);
const [program = "", id = ""] = process.argv.slice(2);

const child = (element: Element | null | undefined, name: string): Element | undefined =>
  element && typeof element === "object" && !Array.isArray(element) ? element[name] : undefined;

function linesOf(name: string, element: Element | undefined, depth: number): ReportLine[] {
  if (element === undefined || LEFT_OUT.has(name)) return [];
  if (Array.isArray(element)) return element.flatMap((one) => linesOf(name, one, depth));
  const label = name.replaceAll("_", " ");
  if (typeof element === "string") return [{ depth, label, value: element.trim() || "None" }];
  const below = Object.entries(element).flatMap(([key, value]) => linesOf(key, value, depth + 1));
  return [{ depth, label, value: null }, ...below];
}

function reportOf(document: Element | null | undefined): FullReport {
  const log = child(document, "nvidia_smi_log");
  const card = [child(log, "gpu") ?? []]
    .flat()
    .find((one) => child(one, "uuid") === id || pciAddress(String(child(child(one, "$"), "id"))) === id);
  if (!card) return { problem: "nvidia-smi's report does not have this GPU." };
  const versions = ["driver_version", "cuda_version"].flatMap((name) => linesOf(name, child(log, name), 0));
  return { lines: [...versions, ...linesOf("gpu", card, -1).slice(1)] };
}

// node-nvidia-smi asks about every card at once, into 1 MiB, and fails on any warning. It has no options, so its one
// call to `exec` is replaced, which touches nothing else in this process.
let said = "";
Object.assign(childProcess, {
  exec(_command: string, done: (error: unknown, stdout: string, stderr: string) => void): void {
    childProcess.execFile(program, ["-q", "-x", "-i", id], { maxBuffer: MAX_OUTPUT_BYTES }, (error, stdout, stderr) => {
      said = stdout.includes("<nvidia_smi_log") ? stderr : `${stdout}\n${stderr}`;
      done(stdout.includes("</nvidia_smi_log>") ? null : error, stdout, "");
    });
  },
});

async function main(): Promise<void> {
  const { default: smi } = await import("node-nvidia-smi");
  const report = await new Promise<FullReport>((resolve) => {
    smi((error, document) => {
      const notice = smiErrorNotice(said);
      if (!error) resolve(reportOf(document));
      else if (notice) resolve({ problem: `${notice.message.replace(/\.$/, "")}. ${notice.fix}` });
      else resolve({ problem: `nvidia-smi gave no report: ${(said.trim() || messageOf(error)).split("\n")[0]}` });
    });
  });
  process.stdout.write(`${JSON.stringify(report)}\n`);
}

void main();
