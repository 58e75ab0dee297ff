// A real sshd on loopback. Its keys, its user database and the homes of its logins are all in a scratch folder.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { machine, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { scratch } from "../../support/cli.ts";
import { need } from "../../support/extras.ts";
import { BIN } from "../../support/paths.ts";
import { until } from "../../support/until.ts";

export interface Far {
  installed?: boolean;
  shell?: string;
  /** For the login, as a start-up file would set it. */
  env?: NodeJS.ProcessEnv;
  /** Lines for its entry in the ssh config. */
  config?: string;
  /** So many connections are cut before any is served. */
  dropFirst?: number;
  fault?: "down" | "silent" | "password" | "unknown-key";
}

export function script(path: string, body: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** Each name becomes an alias for a port of ours, where each connection gets an sshd as from inetd. */
export async function machines<Name extends string>(context: Parameters<typeof need>[0], wanted: Record<Name, Far>) {
  const sshd = need(context, "sshd");
  const libraries = join(sshd, `../../lib/${machine()}-linux-gnu`);
  const root = scratch();
  const { uid, gid, username } = userInfo();
  // As root, sshd insists on this empty folder.
  if (uid === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
  for (const key of ["host", "user"])
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(root, key)]);
  writeFileSync(join(root, "known"), `known ${readFileSync(join(root, "host.pub"))}`);
  writeFileSync(join(root, "banner"), "Authorised use only {\n");
  writeFileSync(join(root, "group"), `users:x:${gid}:\n`);
  const sshdEnv = (home: string) => ({
    LD_LIBRARY_PATH: libraries,
    LD_PRELOAD: join(libraries, "libnss_wrapper.so"),
    NSS_WRAPPER_PASSWD: join(home, "passwd"),
    NSS_WRAPPER_GROUP: join(root, "group"),
  });
  let config = "";
  const hosts = {} as Record<Name, { home: string; connections: number; cut(): void; far: Far }>;
  for (const [name, far] of Object.entries(wanted) as [Name, Far][]) {
    const home = join(root, name);
    mkdirSync(join(home, "bin"), { recursive: true });
    if (far.installed !== false) {
      const folder = join(home, ".nvm/versions/node/v1/bin");
      script(join(folder, "gpubench-tui"), `exec node '${BIN}' "$@"`);
      symlinkSync(process.execPath, join(folder, "node"));
    }
    writeFileSync(join(home, ".bashrc"), "echo '{\"schema\": 1}'; echo noise >&2; printf 'no line end'\n");
    const logins = `${username}:x:${uid}:${gid}::${home}:${far.shell ?? "/bin/bash"}\nsshd:x:65534:65534::/:/bin/false\n`;
    writeFileSync(join(home, "passwd"), logins);
    const variables = { PATH: `${home}/bin:/usr/bin:/bin`, GPUBENCH_TUI_PYTHON: join(home, "no-python"), ...far.env };
    const settings = [
      `HostKey ${root}/host\nAuthorizedKeysFile ${root}/user.pub\nBanner ${root}/banner\nStrictModes no\nUsePAM no`,
      `SetEnv ${Object.entries(variables)
        .map(([key, value]) => `"${key}=${value}"`)
        .join(" ")}`,
      far.fault === "password" ? "PubkeyAuthentication no" : "PasswordAuthentication no",
    ];
    writeFileSync(join(home, "sshd_config"), settings.join("\n"));
    const sockets = new Set<Socket>();
    const cut = () => {
      for (const socket of sockets) socket.destroy();
    };
    hosts[name] = { home, connections: 0, cut, far };
    const server = createServer({ noDelay: true }, (socket) => {
      hosts[name].connections++;
      sockets.add(socket.on("error", () => {}));
      if (far.fault === "silent") return;
      if (far.fault === "down" || hosts[name].connections <= (far.dropFirst ?? 0)) return void socket.destroy();
      const child = spawn(sshd, ["-i", "-e", "-f", join(home, "sshd_config")], {
        env: sshdEnv(home),
        stdio: ["pipe", "pipe", "ignore"],
      });
      socket.pipe(child.stdin.on("error", () => {}));
      child.stdout.pipe(socket);
      socket.on("close", () => {
        child.stdin.destroy();
        child.stdout.destroy();
      });
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => {
      server.close();
      cut();
    });
    const { port } = server.address() as { port: number };
    config += `Host ${name}\nPort ${port}\nHostKeyAlias ${far.fault === "unknown-key" ? "unknown" : "known"}\n${far.config?.replaceAll("ROOT", root) ?? ""}\n`;
  }
  config += `Host *\nHostName 127.0.0.1\nIdentityFile ${root}/user\nIdentitiesOnly yes\nIdentityAgent none\n`;
  writeFileSync(join(root, "config"), `${config}UserKnownHostsFile ${root}/known\nGlobalKnownHostsFile /dev/null\n`);
  script(join(root, "path/ssh"), `exec /usr/bin/ssh -F '${root}/config' "$@"`);
  const flags = Object.keys(wanted).flatMap((name) => ["--host", name]);
  /** Starts the sshd of `name` as a daemon, where MaxStartups counts, and gives its port. */
  async function daemon(name: Name, settings: string) {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address() as { port: number };
    await once(probe.close(), "close");
    const { home } = hosts[name];
    const options = ["ListenAddress=127.0.0.1", "PidFile=none", settings].flatMap((option) => ["-o", option]);
    const args = ["-D", "-e", "-p", `${port}`, "-f", join(home, "sshd_config"), ...options];
    const child = spawn(sshd, args, { env: sshdEnv(home) });
    onTestFinished(() => void child.kill());
    const output = { log: "" };
    child.stderr.on("data", (text) => {
      output.log += text;
    });
    await until(
      () => `sshd to listen: ${output.log}`,
      () => output.log.includes("listening"),
    );
    return { port, output };
  }
  return { daemon, hosts, flags, root, env: { PATH: `${root}/path:${process.env.PATH}` } };
}
