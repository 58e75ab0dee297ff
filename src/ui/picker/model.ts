import { shortName } from "../../core/device.ts";
import { UserError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { type Param, type Setting, withDefaults } from "../../core/params.ts";
import type { Snapshot } from "../../core/reading.ts";
import { NO_OPTIONS, type RunRequest } from "../../core/request.ts";
import { parseDuration } from "../../core/units.ts";
import type { Catalog } from "../services.ts";

export interface Choice {
  value: string;
  label: string;
}

export interface Field {
  /** A parameter's name, or a `run` option's with its dashes. */
  key: string;
  help: string;
  /** What ← and → go through. */
  choices: Choice[];
  typed: boolean;
  param?: Param;
}

export interface PickerState {
  catalog: Catalog;
  devices: Choice[];
  /** The device that the defaults are shown for until the preview has said, and its likely engine. */
  likely: Omit<Setting, "quick"> | null;
  workload: number;
  /** What narrows the list. Null until the user types. */
  search: string | null;
  /** The dynamic axes of the file that the path field names. */
  axes?: readonly Param[];
  /** Null while the list of workloads has the keys. */
  field: number | null;
  /** By field. One that is absent or empty has its default. */
  values: Record<string, string>;
  /** What these choices would queue, or why they cannot. Null while that is being worked out. */
  preview: { jobs: Job[] } | { problem: string } | null;
}

const plain = (values: readonly string[]): Choice[] => values.map((value) => ({ value, label: value }));

export function deviceChoices(snapshot: Snapshot | null, selectedId: string): Choice[] {
  const gpus = snapshot?.gpus ?? [];
  const rival = gpus.find(({ id }) => id === selectedId) ?? gpus[0];
  return [
    ...gpus.map(({ id, index, name }) => ({ value: id, label: `GPU ${index} ${shortName(name ?? "")}` })),
    { value: "cpu", label: "CPU" },
    ...(rival ? [{ value: `cpu,${rival.id}`, label: `CPU against GPU ${rival.index}` }] : []),
    ...(gpus.length > 1 ? [{ value: "all", label: "every GPU" }] : []),
    { value: "software", label: "software adapter" },
  ];
}

/** What the path field names, written so that it cannot be taken for a workload. */
export function pathOf({ values }: PickerState): string | null {
  const path = values["--path"]?.trim();
  if (!path) return null;
  return path.includes("/") ? path : `./${path}`;
}

export function fieldsOf({ catalog, devices, workload, axes }: PickerState): Field[] {
  const isFile = catalog.workloads[workload]?.paramsOf !== undefined;
  const params = ((isFile ? axes : catalog.workloads[workload]?.params) ?? []).map((param): Field => {
    const choices = "choices" in param ? param.choices : param.type === "boolean" ? ["true", "false"] : [];
    return { key: param.name, help: `${param.help}; commas make a sweep`, choices: plain(choices), typed: true, param };
  });
  const data = catalog.workloads[workload]?.data;
  return [
    ...(isFile ? [{ key: "--path", help: "the .onnx or .gguf file, typed or pasted", choices: [], typed: true }] : []),
    { key: "--device", help: "where it runs", choices: devices, typed: false },
    { key: "--engine", help: "what computes it", choices: plain(["auto", ...catalog.engines]), typed: false },
    ...params,
    ...(data ? [{ key: "--data", help: `${data.help}; otherwise generated data`, choices: [], typed: true }] : []),
    { key: "--quick", help: "small inputs and few samples: a smoke test", choices: plain(["no", "yes"]), typed: false },
    {
      key: "--wait-free",
      help: "start only once nobody else is using the GPU",
      choices: plain(["no", "yes"]),
      typed: false,
    },
    {
      key: "--duration",
      help: "measure for this long, as in 30s; otherwise until the figure is steady",
      choices: [],
      typed: true,
    },
    { key: "--tag", help: "a label to store with the results", choices: [], typed: true },
  ];
}

/** Throws a UserError for a duration that is none. Planning checks the rest. */
export function requestOf(picker: PickerState): RunRequest {
  const { values, catalog, workload } = picker;
  const list = (key: string): string[] => (values[key] ?? "").split(",").flatMap((item) => item.trim() || []);
  const set = fieldsOf(picker).flatMap(({ key, param }) =>
    param && list(key).length > 0 ? [[key, list(key)] as const] : [],
  );
  const duration = values["--duration"]?.trim();
  const entry = catalog.workloads[workload];
  const target = entry?.paramsOf ? pathOf(picker) : entry?.name;
  if (!target) throw new UserError("Paste the path of an .onnx file, or type it in the path field.");
  return {
    targets: [target],
    devices: list("--device"),
    engines: [values["--engine"] ?? "auto"],
    set: Object.fromEntries(set),
    options: {
      ...NO_OPTIONS,
      quick: values["--quick"] === "yes",
      waitUntilFree: values["--wait-free"] === "yes" || undefined,
      durationSeconds: duration ? parseDuration(duration) / 1000 : null,
      data: (catalog.workloads[workload]?.data && values["--data"]?.trim()) || null,
    },
    tag: values["--tag"]?.trim() || null,
    together: false,
  };
}

/** The places in the catalog of the workloads that pass the search. */
export function matching({ catalog, search }: PickerState): number[] {
  const words = search?.toLowerCase().split(" ").filter(Boolean) ?? [];
  return catalog.workloads.flatMap(({ name, summary, group }, place) =>
    words.every((word) => `${name} ${summary} ${group}`.toLowerCase().includes(word)) ? place : [],
  );
}

/** What a parameter that is left alone comes to. Finding an engine takes a moment, and few defaults depend on it. */
export function defaultOf(picker: PickerState, { param }: Field): string {
  const { preview, likely, values } = picker;
  const job = preview && "jobs" in preview ? preview.jobs[0] : undefined;
  const where = job ?? likely;
  if (!where || !param) return "";
  const setting = { device: where.device, engine: where.engine, quick: values["--quick"] === "yes" };
  const params = fieldsOf(picker).flatMap((field) => field.param ?? []);
  const known = job?.params ?? withDefaults(params, {}, setting);
  return String(known[param.name] ?? param.default(setting, known) ?? "");
}
