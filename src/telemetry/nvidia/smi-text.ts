// `nvidia-smi -q` as text, read into the tree that `-x` would have given. Indentation is not relied on: pasting loses it.
import type { Notice } from "../../core/reading.ts";
import { joined, plural } from "../../core/strings.ts";
import { readSmiReport, type SmiReport } from "./smi-xml.ts";
import type { XmlNode } from "./xml-tree.ts";

export const TEXT_HEADER: RegExp = /=+NVSMI LOG=+/;
export const CARD_HEADING: RegExp = /^\s*GPU ([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d)\s*$/i;

const snake = (label: string): string => label.replace(/\W+/g, "_");
const same = (...labels: string[]): Record<string, string> =>
  Object.fromEntries(labels.map((each) => [each, snake(each)]));

/** Labels that mean the same under any heading, and the paths of their elements. */
const ANYWHERE: Record<string, string> = {
  ...same("product name", "persistence mode", "vbios version", "fan speed", "performance state", "minor number"),
  ...same("gpu recovery action", "remapped rows", "processes"),
  "serial number": "serial",
  "gpu uuid": "uuid",
  "virtualization mode": "gpu_virtualization_mode/virtualization_mode",
  "reset required": "gpu_reset_status/reset_required",
  "drain and reset recommended": "gpu_reset_status/drain_and_reset_recommended",
  "bus id": "pci/pci_bus_id",
  "replays since reset": "pci/replay_counter",
  "replays since start": "pci/replay_counter",
  "tx throughput": "pci/tx_util",
  "rx throughput": "pci/rx_util",
  "sram threshold exceeded": "ecc_errors/aggregate/sram_threshold_exceeded",
  "channel repair pending": "ecc_errors/channel_repair_pending",
  "tpc repair pending": "ecc_errors/tpc_repair_pending",
  "unrepairable memory": "ecc_errors/unrepairable_memory",
};

type Section = readonly [path: string, labels: Record<string, string>];

const REASONS: Section = [
  "clocks_event_reasons",
  Object.fromEntries(
    Object.entries({
      ...same("applications clocks setting", "sw power cap", "hw slowdown", "hw thermal slowdown"),
      ...same("hw power brake slowdown", "sync boost", "sw thermal slowdown"),
      "display clock setting": "display_clocks_setting",
    }).map(([label, name]) => [label, `clocks_event_reason_${name}`]),
  ),
];
const POWER: Section = [
  "gpu_power_readings",
  {
    ...same("power draw", "average power draw", "power limit", "current power limit", "enforced power limit"),
    ...same("default power limit"),
    "instantaneous power draw": "instant_power_draw",
  },
];
const CLOCKS = { graphics: "graphics_clock", sm: "sm_clock", memory: "mem_clock" };
const ECC_COUNTS = {
  ...same(
    "sram correctable",
    "sram uncorrectable",
    "sram uncorrectable parity",
    "dram correctable",
    "dram uncorrectable",
  ),
  "sram uncorrectable sec-ded": "sram_uncorrectable_secded",
};

/** By heading. SPAN is whichever of Volatile and Aggregate came last. */
const SECTIONS: Record<string, Section> = {
  "mig mode": ["mig_mode", { current: "current_mig" }],
  "mig device": ["mig_devices/mig_device", same("index", "gpu instance id", "compute instance id")],
  "inforom version": ["inforom_version", same("image version", "oem object", "ecc object", "power management object")],
  pci: ["pci", { "device id": "pci_device_id" }],
  "pcie generation": ["pci/pci_gpu_link_info/pcie_gen", { max: "max_link_gen", current: "current_link_gen" }],
  "link width": ["pci/pci_gpu_link_info/link_widths", { max: "max_link_width", current: "current_link_width" }],
  "clocks event reasons": REASONS,
  "clocks throttle reasons": REASONS,
  "fb memory usage": ["fb_memory_usage", same("total", "reserved", "used")],
  utilization: [
    "utilization",
    { gpu: "gpu_util", memory: "memory_util", encoder: "encoder_util", decoder: "decoder_util" },
  ],
  "ecc mode": ["ecc_mode", { current: "current_ecc" }],
  volatile: ["ecc_errors/volatile", ECC_COUNTS],
  aggregate: ["ecc_errors/aggregate", ECC_COUNTS],
  "single bit": ["ecc_errors/SPAN/single_bit", same("total")],
  "double bit": ["ecc_errors/SPAN/double_bit", same("total")],
  "retired pages": [
    "retired_pages",
    {
      "single bit ecc": "multiple_single_bit_retirement/retired_count",
      "double bit ecc": "double_bit_retirement/retired_count",
      "pending page blacklist": "pending_blacklist",
      pending: "pending_retirement",
    },
  ],
  "remapped rows": [
    "remapped_rows",
    {
      "correctable error": "remapped_row_corr",
      "uncorrectable error": "remapped_row_unc",
      pending: "remapped_row_pending",
      "remapping failure occurred": "remapped_row_failure",
    },
  ],
  temperature: [
    "temperature",
    {
      "gpu current temp": "gpu_temp",
      "gpu t.limit temp": "gpu_temp_tlimit",
      "gpu slowdown temp": "gpu_temp_slow_threshold",
      "gpu max operating temp": "gpu_temp_max_gpu_threshold",
      "memory current temp": "memory_temp",
      "memory max operating temp": "gpu_temp_max_mem_threshold",
    },
  ],
  "gpu power readings": POWER,
  "power readings": POWER,
  clocks: ["clocks", CLOCKS],
  "max clocks": ["max_clocks", CLOCKS],
  fabric: ["fabric", same("state", "status")],
  health: [
    "fabric/health",
    same(
      "bandwidth",
      "route recovery in progress",
      "route unhealthy",
      "access timeout recovery",
      "incorrect configuration",
    ),
  ],
  processes: [
    "processes/process_info",
    { "process id": "pid", type: "type", name: "process_name", "used gpu memory": "used_memory" },
  ],
};

/** What a check reads, and the element that every whole report has for it. */
const NEEDED = {
  "PCIe link": "pci",
  "reasons for lower clocks": "clocks_event_reasons",
  memory: "fb_memory_usage",
  "ECC counts": "ecc_errors",
  temperature: "temperature",
  power: "gpu_power_readings",
  clocks: "max_clocks",
};

const element = (name: string, id: string | null = null): XmlNode => ({
  name,
  id,
  text: "",
  children: [],
  closed: true,
});
const own = <T>(table: Record<string, T>, key: string): T | undefined =>
  Object.hasOwn(table, key) ? table[key] : undefined;
const has = (node: XmlNode, name: string): boolean => node.children.some((child) => child.name === name);

/** The elements along a path, made where they are not there. Of several of one name, the last is taken. */
function descend(from: XmlNode, path: string): XmlNode[] {
  let node = from;
  return path.split("/").map((name) => {
    const parent = node;
    node = parent.children.findLast((child) => child.name === name) ?? element(name);
    if (!parent.children.includes(node)) parent.children.push(node);
    return node;
  });
}

class CardReader {
  readonly card: XmlNode;
  /** The blocks that the latest value was put in. */
  open: XmlNode[] = [];
  #heading = "";
  #span = "volatile";
  /** A MIG instance has memory and ECC counts of its own, under the same headings as its card's. */
  #instance: XmlNode | null = null;
  #gpuInstanceId = "";

  constructor(address: string) {
    this.card = element("gpu", address);
  }

  heading(words: string): void {
    [this.#heading, this.open] = [words, []];
    if (words === "volatile" || words === "aggregate") this.#span = words;
    if (words === "processes") descend(this.card, words);
    if (words !== "mig device") return;
    this.#instance = element("mig_device");
    descend(this.card, "mig_devices")[0]?.children.push(this.#instance);
  }

  value(label: string, text: string): void {
    if (label === "accounting mode") this.#instance = null;
    if (this.#heading === "processes") {
      if (label === "gpu instance id") this.#gpuInstanceId = text;
      if (label === "process id") {
        descend(this.card, "processes")[0]?.children.push(element("process_info"));
        this.#put(this.card, "processes/process_info/gpu_instance_id", this.#gpuInstanceId);
      }
    }
    const [block = "", labels = {}] = own(SECTIONS, this.#heading) ?? [];
    const name = own(labels, label);
    if (name && this.#instance && this.#heading !== "mig device") this.#put(this.#instance, `${block}/${name}`, text);
    else if (name) this.#put(this.card, `${block.replace("SPAN", this.#span)}/${name}`, text);
    else if (own(ANYWHERE, label)) this.#put(this.card, ANYWHERE[label] as string, text);
  }

  #put(root: XmlNode, path: string, text: string): void {
    this.open = descend(root, path);
    (this.open.pop() as XmlNode).text = text;
  }
}

/** A whole report ends each card with its processes. One of `-d` has only what was asked for, and no minor number. */
const isCut = (card: XmlNode): boolean => has(card, "minor_number") && !has(card, "processes");

function lacking(cards: readonly XmlNode[]): Notice[] {
  const lists = cards.map((card) =>
    Object.entries(NEEDED)
      .flatMap(([what, name]) => (has(card, name) ? [] : what))
      .join(", "),
  );
  const fix = "Save all of `nvidia-smi -q`, if the machine is still there.";
  const cut = cards.findIndex(isCut);
  if (cut >= 0) {
    const message = joined([`The report is cut short in GPU ${cut}`, lists[cut] && `and lacks its ${lists[cut]}`]);
    return [{ kind: "info", code: "cut-short", message: `${message}.`, fix }];
  }
  const most = lists.reduce((a, b) => (b.length > a.length ? b : a), "");
  const count = lists.filter(Boolean).length;
  return most
    ? [{ kind: "info", code: "incomplete", message: `The report lacks, for ${plural(count, "GPU")}: ${most}.`, fix }]
    : [];
}

/** Reads one report, or as much of it as there is. Text around it may hold the tool's errors. */
export function parseSmiText(text: string): SmiReport {
  const log = element("nvidia_smi_log");
  const [readers, others]: [CardReader[], string[]] = [[], []];
  // A last line with no end may have lost digits.
  for (const raw of text.replace(/[^\r\n]{0,200}\d$/, "").split(/[\r\n]+/)) {
    const line = raw.replace(/\s+/g, " ").trim();
    const address = CARD_HEADING.exec(line)?.[1];
    const [, label, value = ""] = /^([^:]{1,80}?) ?:(?: (.*))?$/.exec(line) ?? [];
    const reader = readers.at(-1);
    if (address) readers.push(new CardReader(address));
    else if (label === undefined) line && reader?.heading(line.toLowerCase());
    else if (reader) reader.value(label.toLowerCase(), value);
    else log.children.push({ ...element(snake(label.toLowerCase())), text: value });
    if (!/\s:(\s|$)/.test(raw)) others.push(line);
  }
  for (const { card, open } of readers) {
    if (isCut(card)) for (const block of open) block.closed = false;
    log.children.push(card);
  }
  const report = readSmiReport(log, others.join("\n"));
  return { ...report, notices: [...report.notices, ...lacking(readers.map(({ card }) => card))] };
}
