// For scripts/with-standins: builds the stand-ins if need be, and prints the folders of NVML and of CUDA.
import { need } from "../support/extras.ts";
import { buildCuda } from "./cuda.ts";
import { buildNvml } from "./nvml.ts";

const orExit = {
  skip(why: string): never {
    console.error(`Cannot build the stand-ins: ${why}.`);
    process.exit(2);
  },
};

console.log(buildNvml(need(orExit, "nvmlHeader"), false));
console.log(buildCuda(need(orExit, "cudaHeader")));
