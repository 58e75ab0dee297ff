import { defineConfig } from "vitest/config";

/** As esbuild's text loader does in the build. */
const ptxAsText = {
  name: "ptx-as-text",
  transform: (text: string, id: string) => (id.endsWith(".ptx") ? `export default ${JSON.stringify(text)};` : null),
};

const shared = { env: { ORT_DISABLE_TELEMETRY: "1" }, setupFiles: ["test/support/isolate.ts"], hookTimeout: 120_000 };

export default defineConfig({
  test: {
    reporters: ["default", "./test/support/skip-reporter.ts"],
    maxWorkers: 2,
    projects: [
      {
        plugins: [ptxAsText],
        test: {
          ...shared,
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: ["test/long/**"],
          testTimeout: 90_000,
        },
      },
      {
        plugins: [ptxAsText],
        test: { ...shared, name: "long", include: ["test/long/**/*.test.ts"], testTimeout: 900_000 },
      },
    ],
  },
});
