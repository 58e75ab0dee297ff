import * as z from "zod";
import { maybeText } from "./fields.ts";

export type DiagnosisKind =
  | "gpu-bound"
  | "cpu-bound"
  | "input-bound"
  | "transfer-bound"
  | "communication-bound"
  | "launch-bound"
  | "slow-rank"
  | "stalls"
  | "full-precision"
  | "pageable-copies"
  | "throttled"
  | "leaking"
  | "gpu-unused"
  | "no-steps"
  | "unclear"
  | "too-short";

/** A stored one may be of a kind that a later version knows. */
export const diagnosisSchema = z.object({
  kind: z.string(),
  message: z.string(),
  evidence: z.array(z.string()),
  advice: maybeText,
  /** The share of the time that would be saved if this cause cost nothing at all. */
  mostGainPercent: z.number().optional(),
});

export type StoredDiagnosis = z.infer<typeof diagnosisSchema>;
export type Diagnosis = StoredDiagnosis & { kind: DiagnosisKind };
