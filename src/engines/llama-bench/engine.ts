import type { Engine } from "../engine.ts";

export const llamaBench: Engine = {
  name: "llama-bench",
  suits: () => true,
  suitsWhat: "any device that its build of llama.cpp reaches",
  declines: ({ ability }) => (ability === "gguf-file" ? null : "llama-bench runs only GGUF files."),
  abilities: ["gguf-file"],
  load: () => import("./backend.ts"),
};
