// npm run screenshot: the README's picture, of real runs beside stand-in GPUs that say what they are.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { movingGpus, rig } from "../performance/rig.ts";
import { ROOT } from "./paths.ts";
import { picture } from "./picture.ts";
import { openTerminal } from "./terminal.ts";

const gpus = movingGpus();
const names = Object.fromEntries([0, 1, 2, 3].map((index) => [`gpu${index}.name`, "Stand-in GPU"]));
gpus.set({ count: 4, ...names, "gpu0.processes": `${process.pid}:23000:C:80`, "gpu2.throttle": 4 });
const { env, json } = rig(gpus.env);
const tui = openTerminal({ env, args: ["--interval", "500ms"], columns: 150, rows: 24 });
await tui.see("Stand-in GPU");
for (const workload of ["matmul", "add", "mandelbrot"])
  await json("run", workload, "--device", "cpu", "--threads", "1", "--duration", "4s");
await json("run", "resnet50", "bert-base", "--device", "cpu", "--duration", "8s", "--detach");
await tui.see(/measuring ██/);
writeFileSync(join(ROOT, "docs/screenshot.png"), await picture(tui.emulator));
await json("queue", "stop", "all");
tui.close();
process.exit();
