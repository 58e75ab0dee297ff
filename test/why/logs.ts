// Small logs, written as the frameworks' source words them.
import type { Answer } from "../../src/core/why.ts";
import { explainLog } from "../../src/why/explain-log.ts";
import { readLog } from "../../src/why/read-log.ts";

export async function explained(...parts: string[]): Promise<Answer> {
  return explainLog(await readLog([Buffer.from(`${parts.join("\n")}\n`)]));
}

export const prefixed = (prefix: string, text: string): string => text.replace(/^/gm, prefix);

/** One that nothing caught, unless it starts in another function. */
export const traceback = (error: string, outermost = "<module>"): string =>
  `Traceback (most recent call last):
  File "/home/a/train.py", line 90, in ${outermost}
    main()
  File "/home/a/model.py", line 31, in forward
    return self.net(x)
  File "/venv/lib/python3.12/site-packages/torch/nn/modules/module.py", line 1775, in _call_impl
    raise RuntimeError("CUDA out of memory is only a string in this line")
${error}`;

export const steps = (from: number, to: number, total = 1000): string =>
  Array.from({ length: to - from + 1 }, (_, at) => `step ${from + at}/${total} loss 2.5`).join("\n");

export const chatter = (lines: number): string => "reading a shard\n".repeat(lines).trimEnd();

export const torchrunSummary = (status: number, rank = 1): string =>
  `W0101 10:00:00.000000 7 torch/distributed/elastic/multiprocessing/api.py:897] Sending process 8 closing signal SIGTERM
E0101 10:00:01.000000 7 torch/distributed/elastic/multiprocessing/api.py:869] failed (exitcode: ${status}) local_rank: ${rank} (pid: 9) of binary: python
Traceback (most recent call last):
  File "/venv/bin/torchrun", line 8, in <module>
    sys.exit(main())
torch.distributed.elastic.multiprocessing.errors.ChildFailedError: 
Root Cause (first observed failure):
  rank      : ${rank} (local_rank: ${rank})
  exitcode  : ${status} (pid: 9)`;

export const WATCHDOG =
  "[rank0]:[E101 10:00:00.0 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=5, OpType=ALLREDUCE) ran for 600011 milliseconds before timing out.";

export function outOfMemory({ asked = 4, free = 1, own = 78, allocated = 76, spare = 1 } = {}): string {
  return `torch.OutOfMemoryError: CUDA out of memory. Tried to allocate ${asked}.00 GiB. GPU 0 has a total capacity of 80.00 GiB of which ${free}.00 GiB is free. Including non-PyTorch memory, this process has ${own}.00 GiB memory in use. Of the allocated memory ${allocated}.00 GiB is allocated by PyTorch, and ${spare}.00 GiB is reserved by PyTorch but unallocated.`;
}
