import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CheckStore } from "../../src/check/store.ts";
import { csv } from "../../src/export/csv.ts";
import { gatherReport } from "../../src/export/gather.ts";
import { html } from "../../src/export/html.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { screen } from "../support/screen.ts";
import { stock } from "../support/stored.ts";
import { CPU, check, result, sweep } from "./results.ts";

function stocked() {
  const machine = box();
  const results = stock(machine.stateDir, [...sweep(), result(CPU, 8, 1, { tag: "mine" })]);
  new CheckStore(machine.stateDir).saveReport(check());
  return { ...machine, results, folder: scratch() };
}

test("JSON holds every result whole, and compare reads it back on another machine, anonymous or not", async () => {
  const { cli, results, folder } = stocked();
  const [plain, hidden] = [join(folder, "all.JSON"), join(folder, "hidden")];
  await cli("export", "--output", plain);
  expect(JSON.parse(readFileSync(plain, "utf8"))).toEqual({ schema: 1, results });
  await cli("export", "mine", "--format", "json", "--anonymous", "-o", hidden);
  expect(readFileSync(hidden, "utf8")).not.toContain("node7");
  expect((await box().json("compare", plain, hidden)).comparisons).toMatchObject([{ params: { size: 8 }, ratio: 1 }]);
});

test("selectors and filters narrow it, and it goes to stdout without --output", async () => {
  const { cli, results } = stocked();
  const [first, second] = results.map(({ id }) => id);
  const { stdout } = await cli("export", "mine", `${first},${second}`, first!, "--device", "cpu", "--format", "csv");
  expect(stdout.match(/^made\d+/gm)?.sort()).toEqual([first, results.at(-1)?.id]);
});

test("a refused export says why, and leaves the old file and nothing else", async () => {
  const { cli, folder, results } = stocked();
  const old = join(folder, "old.json");
  const content = JSON.stringify({ schema: 1, results });
  writeFileSync(old, content);
  const refusals: [string[], number, RegExp][] = [
    [["--format", "htlm", "-o", old], 2, /Did you mean "html"/],
    [["-o", join(folder, "a.xlsx")], 2, /does not tell the format/],
    [["--tag", "none", "-o", old], 3, /no result passes/],
    [[old, "--device", "cpu", "-o", old], 2, /both read and written/],
    [["-o", join(folder, "no/a.csv")], 2, /folder does not exist/],
  ];
  for (const [args, status, message] of refusals)
    expect(await cli("export", ...args)).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
  expect([readdirSync(folder), readFileSync(old, "utf8")]).toEqual([["old.json"], content]);
});

test("the built program writes a PNG, through a link", async () => {
  const { cli, folder } = stocked();
  writeFileSync(join(folder, "real"), "");
  symlinkSync("real", join(folder, "link.png"));
  expect((await cli("export", "--workload", "add", "-o", join(folder, "link.png"))).status).toBe(0);
  expect(readFileSync(join(folder, "real")).toString("latin1", 1, 4)).toBe("PNG");
  expect(lstatSync(join(folder, "link.png")).isSymbolicLink()).toBe(true);
});

test("a PNG is never written to a terminal", async () => {
  const terminal = screen({ args: ["export", "--format", "png"], env: stocked().env });
  expect(await terminal.exit()).toMatchObject({ exitCode: 2 });
  await terminal.see("Give --output report.png");
});

test("this machine's check is not put beside another machine's results", () => {
  const { stateDir, folder } = stocked();
  const theirs = join(folder, "theirs.json");
  writeFileSync(theirs, JSON.stringify({ results: [result(CPU, 8, 1, { machine: { name: "other" } })] }));
  const checkWith = (...selectors: string[]) =>
    gatherReport({ stateDir, readonly: true }, { selectors, filter: {} }, html).report.check?.verdict;
  expect([checkWith(), checkWith("mine"), checkWith(theirs)]).toEqual(["fail", "fail", undefined]);
});

test("past its limit a picture has the latest results, and data is refused; a damaged result is told", () => {
  const { stateDir, results } = stocked();
  const gather = (format: typeof csv) =>
    gatherReport({ stateDir, readonly: true }, { selectors: [], filter: {} }, format);
  expect(gather({ ...html, mostResults: 2 }).report).toMatchObject({ results: results.slice(-2), older: 11 });
  expect(() => gather({ ...csv, mostResults: 2 })).toThrow(/13 results, and csv takes 2/);
  writeFileSync(join(stateDir, "results", `${results[0]?.id}.json`), "{");
  const { report, problems } = gather(csv);
  expect([report.results.length, problems]).toEqual([12, [expect.stringMatching(/damaged/)]]);
});
