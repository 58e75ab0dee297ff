// The hosts that the user named, checked before any of them reaches ssh.
import { messageOf, UserError } from "../../core/errors.ts";
import { MIB } from "../../core/units.ts";
import { readTextFile } from "../../system/text-file.ts";

const MAX_HOSTS = 256;

/** ssh puts the name into a ProxyCommand's shell line, so it may hold nothing that a shell would act on. */
function checked(host: string, where: string): string {
  if (/^\w[\w.@:%+/-]{0,254}$/.test(host)) return host;
  const why = host.startsWith("-") ? "starts with -, which ssh would take for an option" : "is no host name";
  throw new UserError(
    `${where} "${host.slice(0, 80)}" ${why}. Give a name, USER@NAME or an alias from your ssh config.`,
  );
}

function textOf(path: string): string {
  const fix = "Name a file with one host on each line.";
  let text: string | null;
  try {
    text = readTextFile(path, MIB);
  } catch (error) {
    throw new UserError(`--hosts-file ${path} cannot be read: ${messageOf(error)}. ${fix}`);
  }
  if (text === null) throw new UserError(`${path} is over 1 MiB. ${fix}`);
  return text;
}

function listedIn(path: string): string[] {
  const hosts = textOf(path)
    .split(/\r\n?|\n/)
    .flatMap((line, at) => {
      const host = line.replace(/#.*/, "").trim();
      return host ? checked(host, `${path}, line ${at + 1}:`) : [];
    });
  if (hosts.length === 0) throw new UserError(`${path} names no host. Put one on each line.`);
  return hosts;
}

/** Each once, in the order given. */
export function hostsFrom(named: readonly string[], files: readonly string[]): string[] {
  const hosts = [...new Set([...named.map((host) => checked(host, "--host")), ...files.flatMap(listedIn)])];
  if (hosts.length > MAX_HOSTS)
    throw new UserError(`That is ${hosts.length} hosts, and the limit is ${MAX_HOSTS}. Take them in parts.`);
  return hosts;
}
