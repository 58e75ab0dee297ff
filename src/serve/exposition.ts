// Prometheus's text format, version 0.0.4.
import { printable } from "../core/strings.ts";

export const CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";
const MAX_LABEL_LENGTH = 200;

export type Labels = Record<string, string | number | null>;
export type Value = number | boolean | null | undefined;

function quoted(value: string | number): string {
  const text = [...printable(String(value))].slice(0, MAX_LABEL_LENGTH).join("");
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

export const scaled = (value: number | null | undefined, factor: number): Value =>
  typeof value === "number" ? Number((value * factor).toPrecision(12)) : null;
export const ratio = (percent: number | null | undefined): Value => scaled(percent, 0.01);
export const epochSeconds = (time: string | null): Value => Date.parse(time ?? "") / 1000;

export class Exposition {
  private readonly families = new Map<string, { help: string; samples: Map<string, number> }>();

  /** An unknown value adds nothing. A name that ends in `_total` is a counter. Of two like series the later stays. */
  add(name: string, help: string, value: Value, labels: Labels = {}): void {
    if (value === null || value === undefined || !Number.isFinite(Number(value))) return;
    const pairs = Object.entries(labels).flatMap(([key, text]) => (text === null ? [] : `${key}=${quoted(text)}`));
    const family = this.families.get(name) ?? { help, samples: new Map() };
    family.samples.set(pairs.length > 0 ? `{${pairs.join(",")}}` : "", Number(value));
    this.families.set(name, family);
  }

  /** A series for each state, of which the current one is 1. */
  addState(name: string, help: string, label: string, states: readonly string[], now: string, labels: Labels): void {
    for (const state of states) this.add(name, help, state === now, { ...labels, [label]: state });
  }

  text(): string {
    const lines = [...this.families].flatMap(([short, { help, samples }]) => {
      const name = `gpubench_${short}`;
      return [
        `# HELP ${name} ${help}`,
        `# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}`,
        ...[...samples].map(([labels, value]) => `${name}${labels} ${value}`),
      ];
    });
    return `${lines.join("\n")}\n`;
  }
}
