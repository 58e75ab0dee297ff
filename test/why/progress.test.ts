import { expect, test } from "vitest";
import { ProgressReader } from "../../src/why/progress.ts";

function after(...pieces: string[]) {
  const reader = new ProgressReader(0);
  for (const [at, piece] of pieces.entries()) reader.feed(Buffer.from(piece), 1000 * (at + 1));
  return { reader, output: reader.output() };
}

const bar = (step: number, total: number, label = ""): string =>
  `\r${label} 10%|█         | ${step}/${total} [00:05<01:30,  2.00it/s]`;

test.each([
  ["tqdm", bar(10, 100), { step: 10, total: 100, stepSeconds: 0.5, secondsLeft: 90 }],
  [
    "slow tqdm",
    "\r  1%| | 5/500 [05:00<8:15:00, 60.00s/it, loss=1.5]",
    { step: 5, stepSeconds: 60, secondsLeft: 29_700, loss: 1.5 },
  ],
  ["tqdm with no total", "\r42it [00:21,  2.00it/s]", { step: 42, total: null, secondsLeft: null }],
  [
    "Trainer",
    `${bar(10, 100)}\r   \r{'loss': '1.92', 'grad_norm': '3', 'epoch': '0.1'}\n${bar(10, 100)}`,
    { step: 10, loss: 1.92, epoch: null },
  ],
  [
    "Lightning",
    "\rEpoch 3:  50%|█████     | 8/16 [00:02<00:02,  4.00it/s, v_num=0, train_loss=0.31, val_loss=0.9]",
    { step: 8, total: 16, epoch: 3, loss: 0.31 },
  ],
  [
    "Lightning with rich",
    "\x1b[2KEpoch 1/9 \x1b[35m━━━╸━━━\x1b[0m 30/60 0:00:10 • 0:00:10 3.00it/s loss: 0.5\n",
    { step: 30, total: 60, epoch: 1, secondsLeft: 10, loss: 0.5 },
  ],
  [
    "Keras 2",
    "Epoch 1/5\n\b\b\r 12/100 [==>.......] - ETA: 1:03 - loss: 0.75 - accuracy: 0.5",
    { step: 12, total: 100, secondsLeft: 63, loss: 0.75 },
  ],
  [
    "Keras 3",
    "\r\x1b[1m 12/100\x1b[0m \x1b[32m━━\x1b[0m\x1b[37m━━━━\x1b[0m \x1b[1m3s\x1b[0m 40ms/step - loss: 0.5",
    { step: 12, stepSeconds: 0.04, secondsLeft: 3, loss: 0.5 },
  ],
  [
    "Megatron",
    " [2025-01-01 10:00:00] iteration       60/    1000 | elapsed time per iteration (ms): 2000.0 | lm loss: 1.6E+01 | loss scale: 1.0 |\n",
    { step: 60, total: 1000, stepSeconds: 2, secondsLeft: 1880, loss: 16 },
  ],
  [
    "torchvision",
    "Epoch: [4]  [  40/4572]  eta: 0:07:48  loss: 2.5 (2.6)\n",
    { step: 40, total: 4572, epoch: 4, loss: 2.5 },
  ],
  ["a plain line", "Epoch [2/5], Step [30/600], Loss: 0.25\n", { step: 30, total: 600, epoch: 2, loss: 0.25 }],
  ["a step with no total", "iter 70: loss 3.25, time 20ms\n", { step: 70, total: null, loss: 3.25 }],
  ["epochs alone", "epoch 3/10 loss=0.5\n", { step: 3, total: 10, loss: 0.5 }],
  ["no date or path", "2025/01/02 saved to runs/3/4, with 5/6 of the files\n", { step: null, loss: null }],
])("reads %s", (_, text, expected) => {
  expect(after(text).output).toMatchObject(expected);
});

test.each([
  ["a download", "\rmodel.safetensors:  45%|████▌     | 450M/1.00G [00:05<00:06, 90.0MB/s]"],
  ["loading", bar(1, 400, "Loading checkpoint shards:")],
  ["Lightning's validation", bar(3, 400, "Validation DataLoader 0:")],
  ["Trainer's evaluation", `\n${bar(3, 400)}\x1b[A`],
  ["a validation loss", "\neval step 3/400 loss 9.9\nval_loss: 9.9\n"],
])("%s is not the run's progress", (_, text) => {
  expect(after(bar(10, 100), text).output).toMatchObject({ step: 10, total: 100, loss: null });
});

test("a last evaluation does not replace the finished training", () => {
  expect(after(bar(99, 100), "\n{'loss': 1.0}\n", bar(100, 100), "\n", bar(1, 400), bar(400, 400)).output.total).toBe(
    100,
  );
});

test("times steps by their arrival, also of lines that come in halves", () => {
  const { reader, output } = after("step 10/100 loss 3\n", "step 20/100 loss 2\nstep 3", "0/100 loss 1\n");
  expect(output).toMatchObject({
    step: 30,
    stepSeconds: 0.1,
    secondsLeft: 7,
    lastLine: "step 30/100 loss 1",
  });
  expect(reader.curve()).toEqual({
    points: [3, 2, 1].map((loss, at) => ({ atSeconds: at + 1, step: 10 * (at + 1), loss })),
    stepSeconds: [0.1, 0.1],
  });
});

test("a loss is nan only once it has stayed so", () => {
  const lines = (...losses: string[]) => losses.map((loss, at) => `step ${at}/9 loss ${loss}\n`.repeat(8));
  expect(after(...lines("2", "nan", "1")).output).toMatchObject({ lossIsNan: false, loss: 1 });
  expect(after(...lines("2", "nan")).output).toMatchObject({ lossIsNan: false, loss: null });
  expect(after(...lines("2", "nan", "NaN", "inf")).output).toMatchObject({ lossIsNan: true, nanSinceStep: 1 });
  const trainer = [1, 2, 3].map((step) => `${bar(step, 9)}\r{'loss': '0', 'grad_norm': 'nan'}\n`);
  expect(after(...trainer).output).toMatchObject({ lossIsNan: true, loss: null });
});

test("a long run's curve stays bounded and covers all of it", () => {
  const { points, stepSeconds } = after(
    ...Array.from({ length: 5000 }, (_, at) => `step ${at}/5000 loss 1\n`),
  ).reader.curve();
  expect(Math.max(points.length, stepSeconds.length)).toBeLessThanOrEqual(200);
  expect([points[0]?.step, points.at(-1)!.step! > 4950]).toEqual([0, true]);
});

test("lines that only say that it waits are no sign of life", () => {
  expect(
    after("step 1/9\n", "step 2/9\n", "Waiting for the lock, 5 s\n", "Waiting for the lock, 6 s\n").reader.pace(),
  ).toMatchObject({ aliveAtMs: 2000, midway: true });
});

test("the last line has no secret and no control character", () => {
  expect(after(`\x1b[31mtoken hf_${"a".repeat(30)}\x07\x1b[0m\n`).output.lastLine).toBe("token ***?");
});
