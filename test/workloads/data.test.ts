import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import jpeg from "jpeg-js";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { IMAGES, readImages } from "../../src/workloads/data/images.ts";
import { decodeWav } from "../../src/workloads/data/wav.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";

function chunk(id: string, body: Buffer, length = body.length) {
  return Buffer.concat([
    Buffer.from(id),
    Buffer.from(Uint32Array.of(length).buffer),
    body,
    Buffer.alloc(body.length % 2),
  ]);
}

function wav({ bits = 16, float = false, extensible = false, streamed = false, levels = [0.5, 0, -0.5, -0.25] } = {}) {
  const width = bits / 8;
  const data = Buffer.alloc(levels.length * width);
  levels.forEach((level, at) => {
    if (float) data[bits === 32 ? "writeFloatLE" : "writeDoubleLE"](level, at * width);
    else if (bits === 8) data[at] = 128 + level * 128;
    else data.writeIntLE(level * 2 ** (bits - 1), at * width, width);
  });
  const format = float ? 3 : 1;
  const fields = [extensible ? 0xfffe : format, 2, 44_100, 0, 0, 0, 2 * width, bits];
  const extension = extensible ? [22, bits, 3, 0, format, 0, 0, 0x10, 0x80, 0xaa00, 0x3800, 0x719b] : [];
  const fmt = chunk("fmt ", Buffer.from(Uint16Array.from([...fields, ...extension]).buffer));
  const tags = chunk("LIST", Buffer.concat([Buffer.from("INFO"), chunk("INAM", Buffer.from("café", "latin1"))]));
  const sound = chunk("data", data, streamed ? 0xffffffff : undefined);
  return chunk("RIFF", Buffer.concat([Buffer.from("WAVE"), chunk("odd ", Buffer.alloc(3)), fmt, tags, sound]));
}

const orange = { width: 16, height: 8, data: Buffer.alloc(16 * 8 * 4).fill(Buffer.of(250, 120, 10, 255)) };
const png = PNG.sync.write(Object.assign(new PNG(), orange));

test.for([
  { bits: 8 },
  {},
  { bits: 24, extensible: true },
  { bits: 32 },
  { bits: 32, float: true },
  { bits: 32, float: true, extensible: true },
  { bits: 64, float: true },
  { streamed: true },
])("a stereo WAV with extra chunks and %j", async (kind) => {
  const sound = await decodeWav(wav(kind));
  expect({ ...sound, samples: [...sound.samples] }).toMatchObject({
    samples: [0.25, -0.375],
    channels: 2,
    hertz: 44_100,
  });
});

test("images are found in subfolders and known by their content", async () => {
  const folder = scratch();
  mkdirSync(join(folder, "cats"));
  writeFileSync(join(folder, "a.JPG"), Buffer.concat([png, Buffer.from("\n")]));
  writeFileSync(join(folder, "._a.jpg"), "not an image");
  writeFileSync(join(folder, "cats/b.jpeg"), jpeg.encode(orange, 100).data);
  const { pixels, words } = await readImages(folder, 3, 1);
  expect([...pixels.data]).toEqual([1, 2, 3].flatMap(() => [250, 120, 10].map((level) => expect.closeTo(level, -1))));
  expect(words).toMatch(/2 images \(16×8\).*repeated/);
});

const plainJpeg = jpeg.encode(orange, 100).data;
const spliced = (bytes: Buffer, at: number, more: Buffer) =>
  Buffer.concat([bytes.subarray(0, at), more, bytes.subarray(at)]);
const frameAt = plainJpeg.indexOf("ffc0", 0, "hex");
const withByte = (at: number, value: number) => Buffer.from(plainJpeg).fill(value, at, at + 1);
/** The same orange, as Pillow saves it. */
const SAVED = {
  cmyk: "/9j/7gAOQWRvYmUAZAAAAAAA/9sAQwACAQEBAQECAQEBAgICAgIEAwICAgIFBAQDBAYFBgYGBQYGBgcJCAYHCQcGBggLCAkKCgoKCgYICwwLCgwJCgoK/8AAFAgACAAQBEMRAE0RAFkRAEsRAP/EABYAAQEBAAAAAAAAAAAAAAAAAAAJBv/EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAOBEMATQBZAEsAAD8AvQz6E6/gA//Z",
  progressive:
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIsIxwcKDcpLDAxNDQ0Hyc5PTgyPC4zNDL/2wBDAQkJCQwLDBgNDRgyIRwhMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjIyMjL/wgARCAAIABADASIAAhEBAxEB/8QAFQABAQAAAAAAAAAAAAAAAAAAAAT/xAAUAQEAAAAAAAAAAAAAAAAAAAAG/9oADAMBAAIQAxAAAAGkHUP/xAAUEAEAAAAAAAAAAAAAAAAAAAAQ/9oACAEBAAEFAj//xAAUEQEAAAAAAAAAAAAAAAAAAAAA/9oACAEDAQE/AX//xAAUEQEAAAAAAAAAAAAAAAAAAAAA/9oACAECAQE/AX//xAAUEAEAAAAAAAAAAAAAAAAAAAAQ/9oACAEBAAY/Aj//xAAUEAEAAAAAAAAAAAAAAAAAAAAQ/9oACAEBAAE/IT//2gAMAwEAAgADAAAAEAP/xAAUEQEAAAAAAAAAAAAAAAAAAAAA/9oACAEDAQE/EH//xAAUEQEAAAAAAAAAAAAAAAAAAAAA/9oACAECAQE/EH//xAAUEAEAAAAAAAAAAAAAAAAAAAAQ/9oACAEBAAE/ED//2Q==",
  rgb: "/9j/7gAOQWRvYmUAZAAAAAAA/9sAQwAIBgYHBgUIBwcHCQkICgwUDQwLCwwZEhMPFB0aHx4dGhwcICQuJyAiLCMcHCg3KSwwMTQ0NB8nOT04MjwuMzQy/8AAEQgACAAQA1IRAEcRAEIRAP/EAB8AAAEFAQEBAQEBAAAAAAAAAAABAgMEBQYHCAkKC//EALUQAAIBAwMCBAMFBQQEAAABfQECAwAEEQUSITFBBhNRYQcicRQygZGhCCNCscEVUtHwJDNicoIJChYXGBkaJSYnKCkqNDU2Nzg5OkNERUZHSElKU1RVVldYWVpjZGVmZ2hpanN0dXZ3eHl6g4SFhoeIiYqSk5SVlpeYmZqio6Slpqeoqaqys7S1tre4ubrCw8TFxsfIycrS09TV1tfY2drh4uPk5ebn6Onq8fLz9PX29/j5+v/aAAwDUgBHAEIAAD8A96qvXhNFFFf/2Q==",
};

test.for<[string, Buffer]>([
  ["stray bytes in its header", spliced(plainJpeg, frameAt, Buffer.alloc(3))],
  ["stray bytes before its end", spliced(plainJpeg, plainJpeg.length - 2, Buffer.alloc(20, 7))],
  ["no end marker", plainJpeg.subarray(0, -2)],
  ...Object.entries(SAVED).map(([name, text]): [string, Buffer] => [name, Buffer.from(text, "base64")]),
  ["a wrong checksum in a PNG's gamma", spliced(png, 33, Buffer.from("0000000467414d410000b18f00000000", "hex"))],
  ["no IEND", png.subarray(0, -12)],
])("an image is read as common decoders do: %s", async ([, bytes]) => {
  const expected = [250, 120, 10].map((level) => expect.closeTo(level, -1));
  const { data } = await IMAGES.decode(bytes);
  expect([[...data.subarray(0, 3)], [...data.subarray(-4, -1)]]).toEqual([expected, expected]);
});

test.for<[string, Buffer]>([
  ["arithmetic-coded JPEG", withByte(frameAt + 1, 0xc9)],
  ["lossless JPEG", withByte(frameAt + 1, 0xc3)],
  ["12-bit JPEG", withByte(frameAt + 4, 12)],
  ["encoding is WebP", Buffer.from("RIFF\0\0\0\0WEBPVP8 ")],
  ["cut short", plainJpeg.subarray(0, -8)],
  ["the limit is 64 million", Buffer.from(plainJpeg).fill(0xf0, frameAt + 5, frameAt + 9)],
])("an image that cannot be read is named for what it is: %s", async ([cause, bytes]) => {
  await expect(IMAGES.decode(bytes)).rejects.toThrow(cause);
});

test.for([
  ["image-normalize", "a.png", png.subarray(0, 50), "cut short"],
  ["image-normalize", "a.jpg", Buffer.from("<html>"), "neither a PNG nor a JPEG"],
  ["audio-spectrogram", "a.wav", wav().subarray(0, -3), "cut short"],
  ["audio-spectrogram", "a.wav", wav({ bits: 32, float: true, levels: [Number.NaN, 0] }), "sample 0 is NaN"],
] as const)("%s names a broken %s and queues nothing (%#)", async ([workload, name, bytes, cause]) => {
  const [folder, machine] = [scratch(), box()];
  writeFileSync(join(folder, name), bytes);
  const { status, stderr } = await machine.cli("run", workload, "--quick", "--data", folder);
  expect([status, stderr]).toEqual([2, expect.stringMatching(`${join(folder, name)} cannot be read: .*${cause}`)]);
  expect((await machine.json("history")).results).toEqual([]);
});

test("a run on a WAV file reports its shape and rate, and other workloads refuse it", async () => {
  const [file, machine] = [join(scratch(), "a.wav"), box()];
  writeFileSync(file, wav());
  const { results } = await machine.json("run", "audio-spectrogram", "--quick", "--device", "cpu", "--data", file);
  expect(results[0]).toMatchObject({ status: "ok", options: { data: file } });
  expect(results[0].report[0].value).toContain("shape [2, 2] at 44100 Hz, 16-bit");
  expect(await machine.cli("run", "matmul", "--data", file)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("its own data"),
  });
});

test("mandelbrot's picture is drawn and saved, and never over a file", async () => {
  const [file, machine] = [join(scratch(), "set.png"), box()];
  const [{ id }] = (await machine.json("run", "mandelbrot", "--quick", "--device", "cpu")).results;
  expect((await machine.cli("show", id)).stdout).toContain("@@@@@@@@");
  expect((await machine.cli("show", id, "--png", file)).status).toBe(0);
  const { width, data } = PNG.sync.read(readFileSync(file));
  expect([width, data[0], data[4 * (48 * 96 + 70)]]).toEqual([96, 0, 255]);
  expect((await machine.cli("show", id, "--png", file)).status).toBe(2);
});
