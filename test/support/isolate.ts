// Runs before every test file, so that no test reads or writes the real user's settings, caches or PyTorch.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect } from "vitest";

const home = mkdtempSync(join(tmpdir(), "gpubench-home-"));
afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));

for (const kind of ["CONFIG", "CACHE", "DATA", "STATE"])
  process.env[`XDG_${kind}_HOME`] = join(home, kind.toLowerCase());
for (const name of Object.keys(process.env)) {
  if (/^(SLURMD?_|GPUBENCH_TUI_(?!EXTRAS$|REQUIRE_EXTRAS$))/.test(name)) delete process.env[name];
}
process.env.GPUBENCH_TUI_LEASE_DIR = join(home, "leases");
process.env.GPUBENCH_TUI_PYTHON = join(home, "no-python");
// No address at all, so that a test which forgets its own server reaches nothing.
process.env.GPUBENCH_TUI_NUGET_INDEX = "no-feed";
// Node parses these at every start, which more than doubles it. Only the installation tests reach a registry.
if (!expect.getState().testPath?.includes("/test/install/")) delete process.env.NODE_EXTRA_CA_CERTS;
