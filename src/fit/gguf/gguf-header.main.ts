// Prints a GGUF file's header as JSON. The library that reads it is asynchronous, and those who ask are not.
import { statSync } from "node:fs";
import { gguf } from "@huggingface/gguf";
import { headerOf } from "./header.ts";

const path = process.argv[2] ?? "";
process.stdout.write(JSON.stringify(headerOf(await gguf(path, { allowLocalFile: true }), statSync(path).size)));
