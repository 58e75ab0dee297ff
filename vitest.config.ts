import { defineConfig } from "vitest/config";

/** As esbuild's text loader does in the build. */
const ptxAsText = {
  name: "ptx-as-text",
  transform: (text: string, id: string) => (id.endsWith(".ptx") ? `export default ${JSON.stringify(text)};` : null),
};

/** The files with a large matrix, which `npm test` samples. */
const MATRICES = [
  "test/runner/faults.test.ts",
  "test/check/cloud-machines.test.ts",
  "test/workloads/model-matrix.test.ts",
  "test/install/global.test.ts",
  "test/install/portable.test.ts",
  "test/profile/torch-hook.test.ts",
  "test/engines/torch-releases.test.ts",
];
const full = Boolean(process.env.FULL_MATRIX);

export default defineConfig({
  plugins: [ptxAsText],
  test: {
    include: full ? MATRICES : ["test/**/*.test.ts"],
    env: { ORT_DISABLE_TELEMETRY: "1" },
    setupFiles: ["test/support/isolate.ts"],
    reporters: ["default", "./test/support/skip-reporter.ts"],
    // Many tests mostly wait, for a queue or a driver.
    maxWorkers: 3,
    hookTimeout: 120_000,
    testTimeout: full ? 900_000 : 600_000,
  },
});
