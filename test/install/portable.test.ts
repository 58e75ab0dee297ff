import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildableCopy, expectMatmulRuns, jsonFrom, sh } from "../install/package.ts";
import { standinNvml } from "../standins/nvml.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { sampled } from "../support/matrix.ts";
import { ROOT } from "../support/paths.ts";

test("the portable tarball is small, and runs through symlinks with no Node on the PATH", async (context) => {
  // Asked for first, so that minutes of packing do not end in a skip.
  const header = need(context, "nvmlHeader");
  const folder = scratch();
  const source = buildableCopy(folder);
  await sh("npm", ["run", "build:portable"], source);
  const tarball = join(source, "gpubench-tui-linux-x64.tar.xz");
  expect(statSync(tarball).size).toBeLessThanOrEqual(55 * 2 ** 20);

  const [place, links] = [join(scratch(), "a folder"), scratch()];
  mkdirSync(place);
  await sh("tar", ["-xf", tarball], place);
  const home = join(place, "gpubench-tui-linux-x64");
  const licences = ["LICENSE", "node/LICENSE", "node_modules/koffi/LICENSE.txt", "dist/THIRD-PARTY-LICENSES.txt"];
  expect(licences.filter((file) => !existsSync(join(home, file)))).toEqual([]);
  if (process.platform !== "linux" || process.arch !== "x64") context.skip("the portable tarball runs on Linux x64");

  symlinkSync(join(home, "gpubench-tui"), join(links, "first"));
  symlinkSync("first", join(links, "gpubench-tui"));
  const [bin, env] = [join(links, "gpubench-tui"), { PATH: links, HOME: links }];
  expect((await expectMatmulRuns(bin, env)).versions.node).toMatch(/^v?24\./);
  const profile = await jsonFrom(bin, ["profile", "--", "/bin/sh", "-c", "command -v node || exit 9"], env);
  expect(profile).toMatchObject({ exit: 9, cpuCovers: "all" });

  const nvml = standinNvml({ header, folder: scratch(), smi: false }, { count: 1 });
  expect((await jsonFrom(bin, ["snapshot"], { ...env, ...nvml.env })).gpus).toMatchObject([{ source: "nvml" }]);
});

// Packing takes minutes, so `npm test` builds only the first of the two.
const otherProcessors = sampled(["x64", "arm64"], 2).slice(1);

test.for(otherProcessors)("the %s tarball holds Node, ONNX Runtime and koffi for it and no other", async () => {
  const source = buildableCopy(scratch());
  await sh("npm", ["run", "build:portable", "--", "arm64"], source);
  const place = scratch();
  await sh("tar", ["-xf", join(source, "gpubench-tui-linux-arm64.tar.xz")], place);
  const files = readdirSync(place, { recursive: true })
    .map(String)
    .filter((name) => /(\/node\/node|\.node|\.so[.\d]*)$/.test(name));
  expect(files.join()).toMatch(/(?=.*node\/node)(?=.*libonnxruntime)(?=.*koffi\.node)/);
  const ELF_AARCH64 = 183;
  expect(files.filter((name) => readFileSync(join(place, name)).readUInt16LE(18) !== ELF_AARCH64)).toEqual([]);
});

test("the workflows pass actionlint", async (context) => {
  expect(
    await sh(
      need(context, "actionlint"),
      ["release", "test"].map((name) => `.github/workflows/${name}.yml`),
      ROOT,
    ),
  ).toBe("");
});
