// What commands are called, and that no secret is in it.
import { expect, test } from "vitest";
import { fillArguments } from "../../src/command/sweep.ts";
import { isSecretVariable, redact } from "../../src/core/secrets.ts";
import { commandName, namesAmong } from "../../src/text/command-name.ts";
import { programOf } from "../../src/text/program.ts";
import { box } from "../support/box.ts";
import { commands } from "./commands.ts";

test.for([
  [["python", "-u", "src/train.py", "--lr", "3"], "train.py"],
  [["torchrun", "--nproc-per-node", "2", "train.py"], "train.py"],
  [["python3", "-m", "vllm.serve"], "vllm.serve"],
  [["/bin/bash", "-c", "A=1 ./eval --fast"], "eval"],
  [["sh", "-c", "cd x; make"], "sh"],
  [["env", "A=SECRET", "/bin/bash", "-c", "cd x; make"], "bash"],
  [["/usr/bin/env", "-i", "-u", "HOME", "A=1", "./train", "--fast"], "train"],
  [["docker", "run", "image", "bash", "-c", "cd x; make"], "docker"],
  [["sh", "-c", 'PASS="my SECRET" ./train'], "train"],
  [["bash", "-lc", "A='x SECRET.py' B=$(cat SECRET.sh) exec ./train"], "train"],
  [["env", "A=my SECRET", "./train", "--password", "SECRET.sh"], "train"],
  [["python3", "-", "SECRET"], "python3"],
] as const)("%j is called %s", ([argv, name]) => expect(commandName(argv)).toBe(name));

test.for([
  ["python3 - SECRET", "python3"],
  ["python3 -u - SECRET", "python3"],
  ["bash -s SECRET", "bash"],
  ["bash -es -- SECRET", "bash"],
  ["node --token SECRET serve.js", "node"],
  ["node --no-warnings serve.js", "serve.js"],
])("the process `%s` is recorded as %s", ([command, name]) =>
  expect(programOf({ command: command!, name: null }).name).toBe(name),
);

test.for([
  ["HF_TOKEN=abc ./train --max-tokens 5", "HF_TOKEN=*** ./train --max-tokens 5"],
  ['PASS="my SECRET" x --api-key k --tokenizer gpt2', "PASS=*** x --api-key *** --tokenizer gpt2"],
  ["git clone https://me:pw@example.org/x", "git clone https://***@example.org/x"],
  [`curl -H "Authorization: Bearer abc" hf_${"a".repeat(34)}`, 'curl -H "Authorization: Bearer ***" ***'],
  ['{"wandb_api_key": "abc", "pad_token": "<pad>"}', '{"wandb_api_key": ***, "pad_token": "<pad>"}'],
  [`wandb login ${"0f".repeat(20)}`, "wandb login ***"],
])("%s is told as %s", ([text, told]) => expect(redact(text!)).toBe(told));

test("a variable is a secret by its name or its value, and a path with a hash is none", () => {
  const secret = { AWS_SECRET_ACCESS_KEY: "x", PGPASSWORD: "x", WANDB_API_KEY: "x", URL: "redis://:pw@host" };
  const plain = {
    PATH: `/nix/store/${"a1".repeat(16)}-x/bin`,
    TOKENIZERS_PARALLELISM: "false",
    HF_TOKEN_PATH: "x",
    PWD: "/",
  };
  expect(
    Object.entries({ ...secret, ...plain }).flatMap(([name, value]) => (isSecretVariable(name, value) ? name : [])),
  ).toEqual(Object.keys(secret));
});

test("runs of one script are named by the arguments in which they differ, but for secret ones", () => {
  const lines = [
    "--lr 1e-3 --batch=64 --token a",
    "--lr 1e-2 --batch=64 --token b",
    "--lr 1e-3 --batch=64 --token c --amp",
  ];
  const orders = lines.map((line) => ({
    ...{ kind: "command", workload: "train.py", tag: null },
    command: { argv: ["python", "train.py", ...line.split(" ")], fixedName: null },
  })) as never[];
  expect(orders.map(namesAmong(orders)).map(({ name }) => name)).toEqual([
    "train.py lr=1e-3",
    "train.py lr=1e-2",
    "train.py lr=1e-3 --amp",
  ]);
});

test("braces that name no sweep stay, and a value is not filled in twice", () => {
  const values = new Map([
    ["a", "{b}"],
    ["b", "2"],
  ]);
  const shells = ["$", "{b}"].join("");
  expect(fillArguments(["x", "{a}-{b}", '{"k": {c}}', shells], values)).toEqual(["x", "{b}-2", '{"k": {c}}', shells]);
});

test("a sweep's values stay text, in a shell too", async () => {
  const { add, log, cli, json } = commands(box());
  const values = ["1e-3", "a,b", `$(echo run) "it's"`];
  const sweep = `x=${values.map((value) => value.replace(",", "\\,"))}`;
  const ids = (
    await add(`printf '%s|' {x} "<{x}>" '<{x}>' "$x"`, "--sweep", sweep, "--sweep", "seed=007", "--name", "fit")
  ).split("\n");
  expect((await cli("queue", "wait", ...ids)).status).toBe(0);
  expect(await Promise.all(ids.map(log))).toEqual(values.map((x) => `${x}|<${x}>|<${x}>|${x}|`));
  expect((await json("history")).results).toMatchObject(
    values.map((x) => ({ name: `fit x=${x} seed=007`, params: { x, seed: "007" } })),
  );
});

test("no secret of a command is in a list, an event, the recording or an anonymous export", async () => {
  const { add, queue, cli } = commands(box({ LOGIN_KEY: "aSECRETtoo" }));
  await add('PASS="my SECRET" ./train');
  await add('PASS="other SECRET" ./train --password SECRET');
  await queue(
    "--",
    "sh",
    "-c",
    'echo Traceback; echo "ValueError: refused $2 and $LOGIN_KEY"; exit 1',
    "sh",
    "--password",
    "SECRET",
  );
  await queue("--sweep", "API_KEY=SECRET1,SECRET2", "--", "env", "HF_TOKEN=SECRET", "false");
  await cli("queue", "wait");
  for (const line of [
    "history",
    "queue",
    "events --json",
    ...["json", "csv", "md", "html"].map((format) => `export --anonymous --format ${format}`),
  ]) {
    const { stdout, status } = await cli(...line.split(" "));
    expect([status, /SECRET/.test(stdout)], line).toEqual([0, false]);
  }
});
