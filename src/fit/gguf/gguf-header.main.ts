// Prints a GGUF file's header as JSON. The library that reads it is asynchronous, and those who ask are not.
import { statSync } from "node:fs";
import { gguf } from "@huggingface/gguf";
import { headerOf } from "./header.ts";

const path = process.argv[2] ?? "";
void gguf(path, { allowLocalFile: true }).then((parsed) =>
  process.stdout.write(JSON.stringify(headerOf(parsed, statSync(path).size))),
);
