import { readFileSync } from "node:fs";
import { initWasm, Resvg } from "@resvg/resvg-wasm";
import { builtFile } from "../system/programs.ts";
import type { Format } from "./format.ts";
import { chartsSvg, svg } from "./svg.ts";

/** Sharp on a dense screen. */
const ZOOM = 2;

let loaded: Promise<void> | undefined;

export const png: Format = {
  name: "png",
  extensions: [".png"],
  kind: "picture",
  compares: true,
  mostResults: svg.mostResults,
  binary: true,
  async write(report) {
    loaded ??= initWasm(readFileSync(builtFile("png/resvg.wasm")));
    await loaded;
    // A headless machine has no fonts, and without one the text would silently be left out.
    const font = { fontBuffers: [readFileSync(builtFile("png/DejaVuSans.ttf"))] };
    return new Resvg(chartsSvg(report), { font, fitTo: { mode: "zoom", value: ZOOM } }).render().asPng();
  },
};
