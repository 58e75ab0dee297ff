// Keeps our ssh from becoming the master of a shared connection, which would take the user's sessions down with it.
// An existing master is still used.
import { execFile } from "node:child_process";
import { shellQuoted } from "./quote.ts";

const NEVER_MASTER = ["-o", "ControlMaster=no"];
const SSH_COMMAND = /^(exec +)?(\S*\/)?ssh +/;
/** A jump host that is its own jump host never ends. */
const MAX_HOPS = 8;

type Config = Record<string, string | undefined>;

/** What the user's config comes to. Empty if ssh cannot say, and then the login itself tells why. */
function configOf(target: readonly string[]): Promise<Config> {
  return new Promise((resolve) => {
    const ssh = execFile("ssh", ["-G", ...target], { timeout: 10_000 }, (_, stdout) =>
      resolve(Object.fromEntries([...stdout.matchAll(/^(\w+) (.*)$/gm)].map(([, name, value]) => [name, value]))),
    );
    ssh.stdin?.end();
  });
}

/** ssh does not hand its options on to the ssh that it starts for a jump host, so that command is spelled out. */
async function proxyCommand({ proxycommand = "", proxyjump }: Config, depth: number): Promise<string | null> {
  if (SSH_COMMAND.test(proxycommand)) return proxycommand.replace(SSH_COMMAND, `$&${NEVER_MASTER.join(" ")} `);
  if (!proxyjump || proxyjump === "none" || depth >= MAX_HOPS) return null;
  const hops = proxyjump.split(",");
  const jumpHost = ["--", `ssh://${hops.pop()?.replace(/^ssh:\/\//, "")}`];
  const earlier = hops.length > 0 ? ["-J", hops.join(",")] : [];
  const config = await configOf([...earlier, ...jumpHost]);
  const proxy = await proxyOptions(config, depth + 1);
  if (proxy.length === 0 && (config.controlmaster ?? "false") === "false") return null;
  const line = (words: string[]): string => words.map(shellQuoted).join(" ");
  const options = line([...NEVER_MASTER, ...(proxy.length > 0 ? proxy : earlier)]).replaceAll("%", "%%");
  return `ssh ${options} -W '[%h]:%p' ${line(jumpHost)}`;
}

async function proxyOptions(config: Config, depth: number): Promise<string[]> {
  const command = await proxyCommand(config, depth);
  if (command === null) return [];
  // The name of a master's socket may be made from the ProxyJump that this replaces.
  return ["-o", `ProxyCommand=${command}`, ...(config.controlpath ? ["-S", config.controlpath] : [])];
}

export async function neverMasterOptions(host: string): Promise<string[]> {
  return [...NEVER_MASTER, ...(await proxyOptions(await configOf(["--", host, "sh"]), 0))];
}
