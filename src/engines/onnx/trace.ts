// ONNX Runtime's profiler, which can only write to files.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { InferenceSession } from "onnxruntime-node";
import { parseJson } from "../../system/files.ts";
import { scratchFolder } from "../../system/scratch.ts";

export interface TraceEvent {
  cat: string;
  name: string;
  /** In microseconds. */
  ts: number;
  dur: number;
  args: {
    op_name?: string;
    provider?: string;
    input_type_shape?: Record<string, number[]>[];
    output_type_shape?: Record<string, number[]>[];
  };
}

/** One execution of one node. On a GPU that is only its launch. */
export const isNodeRun = ({ cat, name }: TraceEvent): boolean => cat === "Node" && name.endsWith("_kernel_time");

/** A temporary folder for the profiles of some sessions. */
export class Traces {
  private readonly folder = scratchFolder("profile");
  private sessions = 0;

  /** For each session that is to be watched. */
  options(): InferenceSession.SessionOptions {
    return { enableProfiling: true, profileFilePrefix: join(this.folder, String(this.sessions++)) };
  }

  /** Each session's events, once they have all ended their profiles. Null when a full disk has left a part of one. */
  read(): TraceEvent[][] | null {
    const all = readdirSync(this.folder).map((file) => parseJson(readFileSync(join(this.folder, file), "utf8")));
    return all.every(Array.isArray) ? all : null;
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
