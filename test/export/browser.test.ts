import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { CheckStore } from "../../src/check/store.ts";
import { CPU, check, result, sweep } from "../export/results.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { stock } from "../support/stored.ts";

const TAG = '</td></svg><img src="x"><b id="planted">';

test("Chromium draws the page and the SVG, and takes a user's markup for text", async (context) => {
  const chromium = need(context, "chromium");
  const [machine, folder] = [box(), scratch()];
  stock(machine.stateDir, [...sweep(), result(CPU, 8, 1, { tag: TAG, workload: TAG })]);
  new CheckStore(machine.stateDir).saveReport(check());
  const flags = [
    "--headless",
    // Its sandbox does not start for root, as in a container.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    `--user-data-dir=${join(folder, "profile")}`,
    "--window-size=1000,1600",
  ];
  for (const format of ["html", "svg"]) {
    const [path, shot] = [join(folder, `report.${format}`), join(folder, `${format}.png`)];
    expect((await machine.cli("export", "--output", path)).status).toBe(0);
    const dom = execFileSync(chromium, [...flags, "--dump-dom", `--screenshot=${shot}`, pathToFileURL(path).href], {
      encoding: "utf8",
      stdio: ["ignore", "pipe", "ignore"],
      timeout: 120_000,
    });
    expect(dom).toContain("Speed-up over the CPU");
    expect(dom).not.toMatch(/parsererror|<img src="x"|<b id="planted"/);
    if (format === "html") expect(dom).toMatch(/Check: FAIL.*&lt;img src="x"&gt;/s);

    const { data } = PNG.sync.read(readFileSync(shot));
    const pixelsOf = (rgb: number) => {
      let count = 0;
      for (let at = 0; at < data.length; at += 4) if (data.readUIntBE(at, 3) === rgb) count++;
      return count;
    };
    expect(pixelsOf(0x0072b2), "the bars").toBeGreaterThan(3000);
    expect(pixelsOf(0xd55e00), "the GPU's line").toBeGreaterThan(300);
  }
});
