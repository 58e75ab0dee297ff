// From what a user names, or a job stores, to a workload: a built-in one, a file or a server.

import { resolve } from "node:path";
import { UserError } from "../core/errors.ts";
import { expandHome } from "../core/home.ts";
import type { Order } from "../core/job.ts";
import { isUrl } from "../core/server.ts";
import { printable } from "../core/strings.ts";
import { isGguf } from "../fit/gguf/read.ts";
import { ggufWorkload } from "./gguf/workload.ts";
import { findWorkload } from "./list.ts";
import { fileWorkload as onnxWorkload } from "./onnx-file/workload.ts";
import { serverWorkload } from "./server/workload.ts";
import type { Workload } from "./workload.ts";

const fileWorkload = (path: string): Workload => (isGguf(path) ? ggufWorkload(path) : onnxWorkload(path));

/** No built-in name has a dot or a slash. */
export function findTarget(target: string): Workload {
  if (isUrl(target)) return serverWorkload(target);
  return /[./]/.test(target) ? fileWorkload(resolve(expandHome(target))) : findWorkload(target);
}

/** By the job's own record of its file, so that a job's file is read once in each process. */
const opened = new WeakMap<object, Workload>();

/** Throws a UserError when the job's file is no longer what was queued. */
export function workloadOf({ workload, file, params }: Pick<Order, "workload" | "file" | "params">): Workload {
  if (!file) return isUrl(workload) ? serverWorkload(workload) : findWorkload(workload);
  const known = opened.get(file);
  if (known) return known;
  const found = params.model === file.path ? findWorkload(workload) : fileWorkload(file.path);
  if ((found.file ?? found.fileOf?.(params))?.fingerprint !== file.fingerprint)
    throw new UserError(printable(`${file.path} has changed since the job was queued. Run it again.`));
  opened.set(file, found);
  return found;
}
