import { once } from "node:events";
import { type AddressInfo, connect, createServer, type NetConnectOpts, type Server, type Socket } from "node:net";

interface Pipe {
  near: Socket;
  far: Socket;
  requests: boolean;
  replies: boolean;
}

const SAME_PORT = "the port that was called";
let mirrors = 0;

/** Stands between a program and a server of the same fleet, on loopback, and misbehaves as a network does. */
export class FaultyProxy {
  private readonly pipes = new Set<Pipe>();
  private readonly servers: Server[] = [];
  private partitioned = false;
  private trap: { pattern: RegExp; spring(pipe: Pipe): void } | undefined;

  /** `target` is a `unix://` URL or a `HOST:PORT`. It may be changed for later connections. */
  private constructor(public target: string) {}

  static async start(target: string): Promise<FaultyProxy> {
    const proxy = new FaultyProxy(target);
    await proxy.listen(0, "127.0.0.1");
    return proxy;
  }

  /** Stands for all nodes of a Redis Cluster: it has their ports, on another loopback address. */
  static async mirror(ports: number[]): Promise<FaultyProxy> {
    const proxy = new FaultyProxy(SAME_PORT);
    const host = `127.0.0.${2 + (mirrors++ % 250)}`;
    for (const port of ports) await proxy.listen(port, host);
    return proxy;
  }

  /** For a proxy to Redis. */
  get redisUrl(): string {
    return `${this.target === SAME_PORT ? "redis+cluster" : "redis"}://${this.address}`;
  }

  get address(): string {
    const { address, port } = this.servers[0]!.address() as AddressInfo;
    return `${address}:${port}`;
  }

  /** The open connections stay open and carry nothing ever again. New ones work. */
  silence(): void {
    for (const pipe of this.pipes) pipe.requests = pipe.replies = false;
  }

  /** Like `silence`, for new connections too, until `heal`. */
  partition(): void {
    this.partitioned = true;
    this.silence();
  }

  /** Requests on the open connections still arrive, and nothing comes back. */
  loseReplies(): void {
    for (const pipe of this.pipes) pipe.replies = false;
  }

  /** The next request that matches arrives, and no reply on its connection does. Resolves when the server has answered. */
  loseReplyTo(pattern: RegExp): Promise<void> {
    return this.setTrap(pattern, async (pipe) => {
      pipe.replies = false;
      await once(pipe.far, "data");
    });
  }

  /** The next request that matches never arrives, nor does any after it on its connection. Resolves when it is caught. */
  swallow(pattern: RegExp): Promise<void> {
    return this.setTrap(pattern, async (pipe) => {
      pipe.requests = false;
    });
  }

  /** Ends every fault, and resets the connections that have lost bytes. */
  heal(): void {
    this.partitioned = false;
    this.trap = undefined;
    for (const pipe of this.pipes) if (!pipe.requests || !pipe.replies) this.cut(pipe);
  }

  close(): void {
    for (const server of this.servers) server.close();
    for (const pipe of this.pipes) this.cut(pipe);
  }

  private setTrap(pattern: RegExp, spring: (pipe: Pipe) => Promise<void>): Promise<void> {
    return new Promise((resolve) => {
      this.trap = { pattern, spring: (pipe) => void spring(pipe).then(resolve, resolve) };
    });
  }

  private async listen(port: number, host: string): Promise<void> {
    const server = createServer({ noDelay: true }, (socket) => this.accept(socket));
    this.servers.push(server);
    await once(server.listen(port, host), "listening");
  }

  private accept(near: Socket): void {
    const pipe = { near, far: connect(this.endpoint(near)), requests: !this.partitioned, replies: !this.partitioned };
    this.pipes.add(pipe);
    near.on("data", (chunk: Buffer) => {
      const { trap } = this;
      if (trap && pipe.requests && trap.pattern.test(chunk.toString("latin1"))) {
        this.trap = undefined;
        trap.spring(pipe);
      }
      if (pipe.requests) pipe.far.write(chunk);
    });
    pipe.far.on("data", (chunk: Buffer) => pipe.replies && near.write(chunk));
    for (const socket of [near, pipe.far]) socket.on("error", () => {}).on("close", () => this.cut(pipe));
  }

  private endpoint(near: Socket): NetConnectOpts {
    if (this.target === SAME_PORT) return { host: "127.0.0.1", port: near.localPort!, noDelay: true };
    if (this.target.startsWith("unix://")) return { path: this.target.slice("unix://".length) };
    return { host: "127.0.0.1", port: Number(this.target.split(":")[1]), noDelay: true };
  }

  private cut(pipe: Pipe): void {
    this.pipes.delete(pipe);
    pipe.near.destroy();
    pipe.far.destroy();
  }
}
