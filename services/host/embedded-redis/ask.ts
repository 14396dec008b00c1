import { connect } from "node:net";

/**
 * Sends one line to a unix socket and returns the start of the reply: "" if something listens there but gives none,
 * undefined if nothing listens.
 */
export function ask(socketPath: string, line: string): Promise<string | undefined> {
  return new Promise((resolve) => {
    let reply: string | undefined = "";
    const socket = connect(socketPath, () => socket.write(`${line}\r\n`));
    socket.setTimeout(1000, () => socket.destroy());
    socket.on("data", (data) => {
      reply = data.toString();
      socket.destroy();
    });
    socket.on("error", ({ code }: NodeJS.ErrnoException) => {
      if (code === "ENOENT" || code === "ECONNREFUSED") reply = undefined;
    });
    socket.on("close", () => resolve(reply));
  });
}
