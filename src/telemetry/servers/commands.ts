// Which command lines are inference servers, and what they say about where they listen.
import { basename } from "node:path";
import type { ServerEngine } from "../../core/reading.ts";

interface Launcher {
  engine: ServerEngine;
  /** Matches the program or Python module, with the word after it. */
  command: RegExp;
  defaultPort: number;
  portVariable?: string;
  modelOptions: readonly string[];
}

const LAUNCHERS: readonly Launcher[] = [
  {
    engine: "vllm",
    command: /^(vllm(\.entrypoints\.cli\.main)? serve$|vllm\.entrypoints\.(\w+\.)*api_server )/,
    defaultPort: 8000,
    modelOptions: ["--served-model-name", "--model", "serve"],
  },
  {
    engine: "sglang",
    command: /^(sglang serve$|sglang\.launch_server )/,
    defaultPort: 30_000,
    modelOptions: ["--served-model-name", "--model-path", "--model"],
  },
  {
    engine: "tgi",
    command: /^text-generation-launcher /,
    defaultPort: 3000,
    portVariable: "PORT",
    modelOptions: ["--model-id"],
  },
  {
    engine: "llama.cpp",
    command: /^llama-server /,
    defaultPort: 8080,
    portVariable: "LLAMA_ARG_PORT",
    modelOptions: ["--alias", "-a", "--model", "-m", "--hf-repo", "-hf"],
  },
  {
    engine: "ollama",
    command: /^ollama (serve|start)$/,
    defaultPort: 11_434,
    portVariable: "OLLAMA_HOST",
    modelOptions: [],
  },
];

const CARD_COUNT_OPTIONS = ["--tensor-parallel-size", "-tp", "--tp-size", "--tp", "--num-shard"];

export interface ServerCommand {
  engine: ServerEngine;
  port: number;
  /** The port may be another, which a file names or the system chose. */
  portInDoubt: boolean;
  model: string | null;
  gpuCount: number;
  /** It unloads its model when idle, and takes a question about its load for work. */
  sleeps: boolean;
}

/** The last one wins, as in these programs. Python's servers take underscores for dashes. */
function optionValue(argv: readonly string[], names: readonly string[]): string | null {
  for (const name of names) {
    const at = argv.findLastIndex((word) => word.split("=")[0]?.replaceAll("_", "-") === name);
    const value = argv[at]?.includes("=") ? argv[at].replace(/^[^=]*=/, "") : at >= 0 && argv[at + 1];
    if (value && !/^-\D/.test(value)) return value;
  }
  return null;
}

/** `environment` is read only for a server, and is empty for another user's. */
export function serverCommand(
  argv: readonly string[],
  environment: () => Record<string, string>,
): ServerCommand | null {
  const python = /^python[\d.]*$/.test(basename(argv[0] ?? ""));
  const at = python ? argv.findIndex((word, place) => place > 0 && !word.startsWith("-")) : 0;
  const start = `${basename(argv[at] ?? "")} ${argv[at + 1] ?? ""}`;
  const launcher = LAUNCHERS.find(({ command }) => command.test(start));
  if (!launcher) return null;
  const { engine, defaultPort, portVariable = "", modelOptions } = launcher;
  const env = environment();
  const portOptions = engine === "tgi" ? ["--port", "-p"] : ["--port"];
  const given = /(?:^|:)(\d+)\/?$/.exec(optionValue(argv, portOptions) ?? env[portVariable] ?? "")?.[1];
  return {
    engine,
    port: Number(given ?? defaultPort),
    portInDoubt: given === "0" || (given === undefined && optionValue(argv, ["--config"]) !== null),
    model: optionValue(argv, modelOptions),
    gpuCount: Number(optionValue(argv, CARD_COUNT_OPTIONS) ?? 1),
    sleeps: Number(optionValue(argv, ["--sleep-idle-seconds"])) > 0,
  };
}
