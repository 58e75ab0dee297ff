import type { Finding } from "../../core/check.ts";
import { EXIT_FOR } from "../../core/check-status.ts";
import { UserError } from "../../core/errors.ts";
import { finding } from "../../core/finding.ts";
import type { Snapshot } from "../../core/reading.ts";
import { doctorFindings, doctorVerdict } from "../../doctor/doctor.ts";
import { findPython, PYTHON_SETTING } from "../../engines/torch/find-python.ts";
import { doctorLine } from "../../text/check.ts";
import { findingFacts } from "../../text/check-report.ts";
import { loadSaved } from "../choice.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

/** A driver that works only through nvidia-smi, or is still starting, is no fault here. */
function driverFindings({ notices }: Snapshot): Finding[] {
  return notices.flatMap(({ kind, code, message, fix }) => {
    if (kind === "info" || code === "driver-starting") return [];
    return kind === "fault" ? finding("driver", "fail", message, fix) : finding("no-gpu", "not-judged", message, fix);
  });
}

export async function doctor(settings: Settings): Promise<number> {
  if (settings.replay !== null)
    throw new UserError("doctor looks at this machine's software. `check --passive --replay FILE` judges a file.");
  const { env } = process;
  loadSaved(env);
  const python = findPython(env);
  if (!python && env[PYTHON_SETTING])
    throw new UserError(
      `There is no Python at ${env[PYTHON_SETTING]}. Give --python a program, or an environment's folder.`,
    );
  const output = new Output(settings);
  const { snapshot } = await thisMachine(settings);
  output.transient("Asking Python…");
  const findings = [
    ...driverFindings(snapshot),
    ...(await doctorFindings({ python, gpus: snapshot.gpus, sysroot: settings.sampler.sysroot, env })),
  ];
  if (findings.length === 0)
    findings.push(finding("no-gpu", "not-judged", "No GPU here is one for CUDA, ROCm or Apple's MPS."));
  const verdict = doctorVerdict(findings);
  if (settings.json) output.json({ verdict, python: python ?? null, findings });
  else {
    output.facts(findingFacts(findings));
    output.line();
    const { text, tone } = doctorLine(verdict, findings);
    output.line(text, tone);
  }
  return EXIT_FOR[verdict];
}
