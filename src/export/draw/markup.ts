// HTML and SVG in which every value is text, unless it was made here.
import { printable } from "../../core/strings.ts";

export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (typeof content === "number") return String(Math.round(content * 10) / 10);
  if (!content) return "";
  if (typeof content !== "string") return content.map(sourceOf).join("");
  // XML has no way to write the last three at all.
  return printable(content)
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\p{Cs}\uFFFE\uFFFF]/gu, "?");
}

/** A template tag. Numbers are coordinates, and are rounded. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, at) => part + sourceOf(values[at])).join(""));
}
