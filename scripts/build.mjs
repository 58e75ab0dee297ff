// Bundles every program into dist/js and copies ONNX Runtime into dist/onnxruntime.
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";
import { licencesOf } from "./licences.mjs";

const root = join(dirname(fileURLToPath(import.meta.url)), "..");
const ortPackage = join(root, "node_modules/onnxruntime-node");
const FONT = "node_modules/dejavu-fonts-ttf/ttf/DejaVuSans.ttf";
const PLATFORMS = ["linux/x64", "linux/arm64", "darwin/arm64"];

/** Ink awaits two things at the top level, which CommonJS cannot: its layout engine, and React's developer tools. */
const inkWithoutAwait = {
  name: "ink-without-await",
  setup(builder) {
    builder.onResolve({ filter: /^yoga-layout$/ }, () => ({ path: join(root, "src/ui/screen/yoga.ts") }));
    builder.onLoad({ filter: /ink[\\/]build[\\/]reconciler\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/^if \(process\.env\['DEV'\] === 'true'\) \{$.*?^\}$/gms, ""),
    }));
  },
};

/** Node loads CommonJS sooner, and esbuild splits only ES modules into chunks. */
async function writeAsCommonJs({ path, text }) {
  const moduleUrl = 'const moduleUrl=require("node:url").pathToFileURL(__filename).href;';
  const { code } = await transform(text, {
    format: "cjs",
    target: "node20",
    minifyWhitespace: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "moduleUrl" },
    banner: `"use strict";${text.includes("import.meta.url") ? moduleUrl : ""}`,
  });
  writeFileSync(path, code);
}

async function bundleTogether(entryPoints) {
  const built = await build({
    absWorkingDir: root,
    entryPoints,
    outdir: join(root, "dist/js"),
    write: false,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    minifySyntax: true,
    external: ["koffi"],
    loader: { ".ptx": "text", ".sh": "text" },
    define: { "process.env.NODE_ENV": '"production"', "process.env.DEV": '"false"' },
    plugins: [inkWithoutAwait],
    metafile: true,
    logLevel: "warning",
  });
  await Promise.all(built.outputFiles.map(writeAsCommonJs));
  return built;
}

/** Every `NAME.main.ts` under src/ is a program or worker, and becomes dist/js/NAME.js. */
function bundlePrograms() {
  rmSync(join(root, "dist/js"), { recursive: true, force: true });
  mkdirSync(join(root, "dist/js"), { recursive: true });
  writeFileSync(join(root, "dist/js/package.json"), '{ "type": "commonjs" }\n');
  const programs = readdirSync(join(root, "src"), { recursive: true })
    .filter((file) => file.endsWith(".main.ts"))
    .map((file) => ({ in: join(root, "src", file), out: basename(file, ".main.ts") }));
  // Sharing code would split the two that people wait for into many more files.
  const alone = programs.filter(({ out }) => out === "cli" || out === "sampler");
  return [...alone.map((program) => [program]), programs.filter((each) => !alone.includes(each))].map(bundleTogether);
}

/** ONNX Runtime ships inside our package because its own install script needs more than the npm registry. */
function bundleOnnxRuntime() {
  for (const platform of PLATFORMS) {
    const from = join(ortPackage, "bin/napi-v6", platform);
    const to = join(root, "dist/onnxruntime/bin/napi-v6", platform);
    mkdirSync(to, { recursive: true });
    // The macOS library is there twice, and the binding links to the name without the full version.
    for (const file of readdirSync(from).filter((name) => !/\.\d+\.\d+\.\d+\.dylib$/.test(name))) {
      const [source, copy] = [join(from, file), join(to, file)];
      if (!existsSync(copy) || statSync(copy).mtimeMs < statSync(source).ctimeMs) copyFileSync(source, copy);
    }
  }
  return build({
    absWorkingDir: root,
    entryPoints: [join(ortPackage, "dist/index.js")],
    outfile: join(root, "dist/onnxruntime/lib/index.cjs"),
    bundle: true,
    platform: "node",
    target: "node20",
    external: ["*.node"],
    metafile: true,
    logLevel: "warning",
  });
}

/** TensorFlow.js with its wasm back end, as CommonJS because that finds its files by __dirname. */
function bundleTfjs() {
  const wasm = "tfjs-backend-wasm-simd.wasm";
  mkdirSync(join(root, "dist/tfjs"), { recursive: true });
  copyFileSync(join(root, "node_modules/@tensorflow/tfjs-backend-wasm/dist", wasm), join(root, "dist/tfjs", wasm));
  const contents =
    'exports.tf = require("@tensorflow/tfjs-core"); exports.wasm = require("@tensorflow/tfjs-backend-wasm");';
  return build({
    absWorkingDir: root,
    stdin: { contents, resolveDir: root },
    outfile: join(root, "dist/tfjs/index.cjs"),
    bundle: true,
    platform: "node",
    target: "node20",
    minify: true,
    // Only for loading models from the web.
    external: ["node-fetch"],
    metafile: true,
    logLevel: "warning",
  });
}

/** Every Python file under src/ becomes dist/python/NAME.py. */
function copyPython() {
  mkdirSync(join(root, "dist/python"), { recursive: true });
  for (const file of readdirSync(join(root, "src"), { recursive: true }).filter((name) => name.endsWith(".py"))) {
    copyFileSync(join(root, "src", file), join(root, "dist/python", basename(file)));
  }
}

function copySuites() {
  rmSync(join(root, "dist/suites"), { recursive: true, force: true });
  cpSync(join(root, "src/bench/suites"), join(root, "dist/suites"), { recursive: true });
}

/** The renderer for PNG exports, and the one font that it draws with. */
function copyPngParts() {
  mkdirSync(join(root, "dist/png"), { recursive: true });
  copyFileSync(join(root, "node_modules/@resvg/resvg-wasm/index_bg.wasm"), join(root, "dist/png/resvg.wasm"));
  copyFileSync(join(root, FONT), join(root, "dist/png", basename(FONT)));
}

function copyJpegDecoder() {
  const wasm = "mozjpeg_dec.wasm";
  mkdirSync(join(root, "dist/jpeg"), { recursive: true });
  copyFileSync(join(root, "node_modules/@jsquash/jpeg/codec/dec", wasm), join(root, "dist/jpeg", wasm));
}

function writeLicences(builds) {
  const inputs = [FONT, ...builds.flatMap(({ metafile }) => Object.keys(metafile.inputs))];
  writeFileSync(join(root, "dist/THIRD-PARTY-LICENSES.txt"), licencesOf(root, inputs));
}

copyPython();
copySuites();
copyPngParts();
copyJpegDecoder();
writeLicences(await Promise.all([...bundlePrograms(), bundleOnnxRuntime(), bundleTfjs()]));
