import { cpuDevice, gpuDevice } from "../../core/device.ts";
import { UserError } from "../../core/errors.ts";
import { deviceToRunOn } from "../devices/model.ts";
import { askToQuit, writable } from "../keys/actions.ts";
import { cycled, edited, MAX_LINE } from "../keys/key.ts";
import type { Session } from "../keys/session.ts";
import { whoIsUsing } from "../state/in-use.ts";
import {
  defaultOf,
  deviceChoices,
  type Field,
  fieldsOf,
  matching,
  type PickerState,
  pathOf,
  requestOf,
} from "./model.ts";
import { pathFromPaste } from "./path.ts";

/** Shows new choices, and works out their jobs without queueing, to tell the user what Enter would do. */
function change({ store, jobs }: Session, changed: PickerState): void {
  const path = pathOf(changed);
  const picker = { ...changed, axes: path ? changed.catalog.workloads[changed.workload]?.paramsOf?.(path) : [] };
  store.set({ picker });
  const preview = async (): Promise<PickerState["preview"]> => {
    try {
      return jobs && { jobs: await jobs.runs.jobsFor(requestOf(picker), store.state.snapshot) };
    } catch (error) {
      if (error instanceof UserError) return { problem: error.message };
      throw error;
    }
  };
  void preview().then((preview) => {
    const now = store.state.picker;
    const likely = (preview && "jobs" in preview && preview.jobs[0]) || picker.likely;
    if (now?.values === picker.values) store.set({ picker: { ...now, preview, likely } });
  });
}

export function openPicker(session: Session): void {
  const { store } = session;
  const jobs = writable(session);
  if (!jobs) return;
  const { chosen, snapshot } = store.state;
  const device = deviceToRunOn(store.state);
  const { quick, durationSeconds } = chosen.options;
  const path = chosen.targets.find((target) => target.includes("/"));
  const values = {
    "--path": path ?? "",
    ...Object.fromEntries(Object.entries(chosen.set).map(([name, list]) => [name, list.join(",")])),
    "--device": device,
    "--engine": chosen.engines[0] ?? "auto",
    "--quick": quick ? "yes" : "no",
    "--wait-free": chosen.options.waitUntilFree ? "yes" : "no",
    "--duration": durationSeconds === null ? "" : `${durationSeconds}s`,
    "--data": chosen.options.data ?? "",
    "--tag": chosen.tag ?? "",
  };
  const catalog = jobs.runs.catalog();
  const workload = Math.max(
    0,
    catalog.workloads.findIndex(({ name, paramsOf }) => (path ? paramsOf : name === chosen.targets[0])),
  );
  const gpu = snapshot?.gpus.find(({ id }) => id === device);
  const likely =
    snapshot &&
    (gpu ? { device: gpuDevice(gpu), engine: "cuda" } : { device: cpuDevice(snapshot.host), engine: "ort-cpu" });
  change(session, {
    catalog,
    devices: deviceChoices(snapshot, device),
    likely,
    workload,
    search: null,
    field: null,
    values,
    preview: null,
  });
}

function submit({ store, jobs }: Session, picker: PickerState): void {
  // A mistake stays on the screen, with what was typed, to be put right.
  jobs?.inTurn(async () => {
    if (!store.state.picker) return;
    const request = requestOf(picker);
    // What does not fit beside someone else's work may well fit once that has ended.
    const options = whoIsUsing(request, store.state) ? { ...request.options, waitUntilFree: true } : request.options;
    await jobs.runs.jobsFor({ ...request, options }, store.state.snapshot);
    store.set({ picker: null, page: null, chosen: request });
    jobs.run(async () => request);
  });
}

/** The value after ← or →: the next choice, or a number doubled or halved. */
function stepped(picker: PickerState, field: Field, steps: number): string {
  const current = picker.values[field.key] || defaultOf(picker, field);
  if (field.choices.length > 0)
    return cycled(
      field.choices.map(({ value }) => value),
      current,
      steps,
    );
  const scaled = Number(current) * 2 ** steps;
  if (!field.param || !(scaled > 0)) return picker.values[field.key] ?? "";
  return String(field.param.type === "integer" ? Math.ceil(scaled) : scaled);
}

function choose(session: Session, picker: PickerState, workload: number): void {
  const values = Object.fromEntries(Object.entries(picker.values).filter(([name]) => name.startsWith("--")));
  if (workload === picker.workload) session.store.set({ picker });
  else change(session, { ...picker, workload, values, preview: null });
}

/** The mark goes to the best match: one whose name begins so, or has it, before one whose summary does. */
function searchFor(session: Session, before: PickerState, search: string | null): void {
  const picker = { ...before, search };
  const places = matching(picker);
  const at = (place: number): number =>
    picker.catalog.workloads[place]?.name.toLowerCase().indexOf(search?.trim().toLowerCase() ?? "") ?? -1;
  const best = places.find((place) => at(place) === 0) ?? places.find((place) => at(place) > 0) ?? places[0];
  choose(session, picker, search && best !== undefined ? best : picker.workload);
}

function listKey(session: Session, picker: PickerState, key: string): void {
  const { search } = picker;
  const steps = { up: -1, down: 1, pageup: -10, pagedown: 10, ...(search === null && { k: -1, j: 1 }) }[key];
  const places = matching(picker);
  const typed = edited(search ?? "", key);
  if (key === "right" || key === "tab")
    session.store.set({ picker: { ...picker, field: places.length > 0 ? 0 : null } });
  else if (steps !== undefined)
    choose(
      session,
      picker,
      places[Math.max(0, Math.min(places.length - 1, places.indexOf(picker.workload) + steps))] ?? picker.workload,
    );
  else if (search === null && key === "q") askToQuit(session);
  else if (typed !== null) searchFor(session, picker, search === null && key === "/" ? "" : typed || null);
}

export function pickerTakesText(picker: PickerState): boolean {
  return picker.field !== null && Boolean(fieldsOf(picker)[picker.field]?.typed);
}

function formKey(session: Session, picker: PickerState, position: number, key: string): void {
  const fields = fieldsOf(picker);
  const field = fields[position] as Field;
  const text = picker.values[field.key] ?? "";
  // j and k move, except where they may be part of a word.
  const wordy =
    field.key === "--tag" ||
    field.key === "--data" ||
    field.key === "--path" ||
    (field.typed &&
      field.choices.length > 0 &&
      /[a-z]$/i.test(text) &&
      !field.choices.some(({ value }) => value === text));
  const steps = { up: -1, down: 1, tab: 1, "shift-tab": -1, ...(!wordy && { k: -1, j: 1 }) }[key];
  if (steps !== undefined) {
    const next = position + steps;
    session.store.set({ picker: { ...picker, field: next in fields ? next : key.endsWith("tab") ? null : position } });
    return;
  }
  const value =
    key === "left" || key === "right"
      ? stepped(picker, field, key === "left" ? -1 : 1)
      : field.typed
        ? edited(text, key, field.key === "--path" ? MAX_LINE : undefined)
        : null;
  if (value !== null) change(session, { ...picker, values: { ...picker.values, [field.key]: value } });
}

export function pickerKey(session: Session, picker: PickerState, key: string): void {
  if (key === "escape")
    session.store.set({ picker: picker.search !== null && picker.field === null ? { ...picker, search: null } : null });
  else if (key === "enter" && matching(picker).length > 0) submit(session, picker);
  else if (picker.field === null) listKey(session, picker, key);
  else formKey(session, picker, picker.field, key);
}

/** Takes a paste into the path field, or a model's path pasted into the list. False for any other. */
export function pastePath(session: Session, picker: PickerState, text: string): boolean {
  const path = pathFromPaste(text);
  const wanted =
    picker.field === null ? /\.(onnx|gguf)$/i.test(path) : fieldsOf(picker)[picker.field]?.key === "--path";
  if (!wanted) return false;
  const workload = picker.catalog.workloads.findIndex(({ paramsOf }) => paramsOf);
  const values = Object.fromEntries(Object.entries(picker.values).filter(([name]) => name.startsWith("--")));
  // A whole path replaces the one that is there, and a part of one goes on from it.
  const before = picker.field === null || /^[/~]/.test(path) ? "" : (values["--path"] ?? "");
  values["--path"] = (before + path).slice(0, MAX_LINE);
  change(session, { ...picker, workload, search: null, field: 0, values, preview: null });
  return true;
}
