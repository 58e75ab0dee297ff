import { createRequire } from "node:module";
import { join } from "node:path";
import type * as OnnxRuntime from "onnxruntime-node";
import { messageOf } from "../../core/errors.ts";
import { Declined } from "../../graph/backend.ts";
import { builtFile } from "../../system/programs.ts";

export type Ort = typeof OnnxRuntime;

export const versionsOf = (ort: Ort): Record<string, string> => ({ onnxruntime: ort.env.versions.node ?? "unknown" });

/** The name of the provider that a session with these options runs on. */
export function providerOf({
  executionProviders: [first = "cpu"] = [],
}: OnnxRuntime.InferenceSession.SessionOptions): string {
  return typeof first === "object" ? first.name : first;
}

/** Loads the copy of ONNX Runtime that ships in the package, or the one in `folder`, and checks that it has this provider. */
export function loadOrt(provider: string, folder: string = builtFile("onnxruntime")): Ort {
  // It reports usage to its maker unless told not to. A job's worker shares the process's real environment.
  process.env.ORT_DISABLE_TELEMETRY = "1";
  // Where Node has Float16Array, the binding refuses float16 tensors of either array type.
  Reflect.deleteProperty(globalThis, "Float16Array");
  const platform = `${process.platform} ${process.arch}`;
  let ort: Ort;
  try {
    ort = createRequire(import.meta.url)(join(folder, "lib/index.cjs"));
  } catch (error) {
    throw new Declined(
      `ONNX Runtime does not load on this machine (${platform}): ${messageOf(error).split("\n")[0]}. ` +
        "It needs Linux x64 or arm64 with glibc 2.28, or macOS 14 on Apple Silicon; if this is one, install the package again.",
    );
  }
  if (!ort.listSupportedBackends().some(({ name }) => name === provider)) {
    throw new Declined(`ONNX Runtime for ${platform} has no ${provider} provider. Use another engine.`);
  }
  return ort;
}
