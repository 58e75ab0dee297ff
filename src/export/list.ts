import { csv } from "./csv.ts";
import type { Format } from "./format.ts";
import { html } from "./html.ts";
import { json } from "./json.ts";
import { markdown } from "./markdown.ts";
import { png } from "./png.ts";
import { svg } from "./svg.ts";

export const FORMATS: readonly Format[] = [json, csv, markdown, html, svg, png];
