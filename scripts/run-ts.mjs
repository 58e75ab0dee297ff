// Runs one TypeScript file, which Node 20 cannot do by itself: node scripts/run-ts.mjs FILE [ARGUMENT...]
import { rmSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";

// Two folders deep, like src/system/ and test/support/, whose files find the project's root from their own place.
const outfile = fileURLToPath(new URL(`../.cache/run/${process.pid}.mjs`, import.meta.url));
const [file] = process.argv.splice(2, 1);
await build({
  entryPoints: [file],
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  loader: { ".ptx": "text" },
});
process.once("exit", () => rmSync(outfile, { force: true }));
await import(pathToFileURL(outfile).href);
