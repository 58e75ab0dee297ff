// Builds gpubench-tui-linux-ARCH.tar.xz from dist/, for x64 or the ARCH that is given.
// Nothing in it is compiled or run here, so any platform will do.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const [ARCH = "x64"] = process.argv.slice(2);
const NAME = `gpubench-tui-linux-${ARCH}`;
const MAX_MIB = 55;
/** The official build. It needs glibc 2.28, as ONNX Runtime does, so an older Node would reach no more machines. */
const NODE = {
  name: `node-linux-${ARCH}`,
  version: "24.23.0",
  integrity: {
    arm64: "sha512-euCt+PpVaiZapyRTTZ7ehk/ZXW87OXFwa+Of9vUYGZd2gln5Pk2mm71ZSAi3kSEvXcHS2LA7GlwVhe4Z8k4VPA==",
    x64: "sha512-BNunewhA+DHFQc/rmP+ZPwut5kK7Pqq+z7j/TOA9jaWQSC6IKsI0UTlHQ7IQd6pPPaV0yM7GktjlU+SQ2R3dLg==",
  }[ARCH],
};
/** Other platforms' binaries, and the sources that koffi ships. */
const LEFT_OUT = new RegExp(`/(napi-v6/(darwin|linux/(?!${ARCH})\\w+)|musl_\\w+|[^/]+\\.(cc|hh|inc|S|asm))$`);

const root = fileURLToPath(new URL("../../", import.meta.url));
const work = mkdtempSync(join(tmpdir(), "gpubench-portable-"));
process.once("exit", () => rmSync(work, { recursive: true, force: true }));

function stop(message) {
  console.error(message);
  process.exit(1);
}

function run(program, args, fix, env = {}) {
  try {
    const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, ...env } };
    return execFileSync(program, args, { cwd: work, ...options });
  } catch {
    return stop(`${program} ${args[0]} failed. ${fix}`);
  }
}

const tar = (args, env) => run("tar", args, "It needs GNU tar with xz, or the bsdtar that macOS has.", env);

/** Fetches a package through npm and its cache, and gives the folder that it is unpacked in. */
function unpacked({ name, version, integrity }) {
  const args = ["pack", `${name}@${version}`, "--loglevel=error", "--prefer-offline"];
  const file = run("npm", args, "Check that the npm registry is in reach.").trim().split("\n").at(-1);
  const found = `sha512-${createHash("sha512")
    .update(readFileSync(join(work, file)))
    .digest("base64")}`;
  if (found !== integrity) stop(`${name}@${version} has ${found}, and ${integrity} is pinned. Check your registry.`);
  const folder = mkdtempSync(join(work, "package-"));
  tar(["-xzf", file, "-C", folder]);
  return join(folder, "package");
}

function copy(from, to) {
  const filter = (path) => !LEFT_OUT.test(path.slice(from.length));
  cpSync(from, join(work, NAME, to), { recursive: true, dereference: true, filter });
}

if (!NODE.integrity) stop(`There is no portable build for "${ARCH}". Give x64 or arm64.`);
mkdirSync(join(work, NAME));
for (const name of ["bin", "dist", "docs", "examples", "package.json", "LICENSE", "README.md"]) {
  if (existsSync(join(root, name))) copy(join(root, name), name);
}
const node = unpacked(NODE);
copy(join(node, "bin/node"), "node/node");
copy(join(node, "LICENSE"), "node/LICENSE");
const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
for (const name of ["koffi", `@koromix/koffi-linux-${ARCH}`]) {
  const source = unpacked({ name, ...packages[`node_modules/${name}`] });
  copy(source, `node_modules/${name}`);
}
for (const name of ["doc", "lib", "vendor"]) rmSync(join(work, NAME, "node_modules/koffi", name), { recursive: true });
copy(join(root, "scripts/portable/launcher.sh"), "gpubench-tui");
for (const program of ["gpubench-tui", "node/node"]) chmodSync(join(work, NAME, program), 0o755);

// Root would otherwise unpack the files as the builder's, and macOS would add its extended attributes.
const gnu = tar(["--version"]).includes("GNU");
const owner = gnu ? ["--owner=0", "--group=0"] : ["--uid", "0", "--gid", "0", "--no-xattrs"];
const file = `${NAME}.tar.xz`;
tar(["-cJf", file, "--numeric-owner", ...owner, NAME], { XZ_OPT: "-6 -T0", COPYFILE_DISABLE: "1" });
const mib = statSync(join(work, file)).size / 2 ** 20;
if (mib > MAX_MIB) stop(`${file} would be ${mib.toFixed(1)} MiB, and the limit is ${MAX_MIB}. See what grew in dist/.`);
cpSync(join(work, file), join(root, file));
console.log(`${file}: ${mib.toFixed(1)} MiB, with Node ${NODE.version}`);
