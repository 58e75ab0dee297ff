import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyOfSource, expectMatmulRuns, installGlobally, pack, sh, shellWith } from "../install/package.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { sampled } from "../support/matrix.ts";

const NODES = [
  { name: "node20", version: /^v?20\./ },
  { name: "node24", version: /^v?24\./ },
] as const;

test.for(sampled(NODES, 2))("a packed tarball installs globally on $name", async ({ name, version }, context) => {
  const [env, folder] = [shellWith(need(context, name)), scratch()];
  const { bin } = await installGlobally(await pack(folder), join(folder, "prefix"), env);
  expect((await expectMatmulRuns(bin, env)).versions.node).toMatch(version);
});

test.for(sampled(NODES, 2, 1))("a git URL installs into a project on $name", async ({ name, version }, context) => {
  const [env, folder] = [shellWith(need(context, name)), scratch()];
  const [source, project] = [copyOfSource(folder), join(folder, "project")];
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "Test"]]) await sh("git", args, source);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  await sh("npm", ["install", "--allow-git=root", `git+file://${source}`], project, env);
  const result = await expectMatmulRuns(join(project, "node_modules/.bin/gpubench-tui"), env);
  expect(result.versions.node).toMatch(version);
});
