import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, fstatSync, ftruncateSync, mkdtempSync, openSync, readSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../../core/errors.js";
import { failureOf } from "../../../core/failure.js";
import { guard } from "../../../services/host/guard.js";
import { tracer } from "../../../services/host/tracing.js";
import { FrameReader, FrameWriter } from "../../link/frames.js";
import { type FromExecutor, LINK_FD, type ToExecutor } from "../../link/messages.js";
import { TRACE_FLAG } from "../../link/spans.js";
import type { Work } from "../work.js";

export interface ExecutorListener {
  message(executor: ExecutorProcess, message: FromExecutor): void;
  /** Its socket has room again. */
  drained(executor: ExecutorProcess): void;
  /** Called once, after its last message. `how` completes "its executor …". */
  exited(executor: ExecutorProcess, how: string): void;
}

export interface Launch {
  bundle: string;
  env: NodeJS.ProcessEnv;
  /** Default: the worker's. */
  cwd?: string;
  /** Call once, when the executor has gone. */
  release(): void;
}

const MAIN = fileURLToPath(new URL("../../executor/main.js", import.meta.url));
const LOAD_MS = 120_000;
const JOURNAL_BYTES = 1024 * 1024;

/** One executor, from before its process exists until after it has gone. */
export class ExecutorProcess {
  readonly works = new Set<Work>();
  /** Where it and its supervisor leave large values for each other. */
  readonly spool: string;
  loaded = false;
  /** It gets no more work. */
  retired = false;
  /** Several durable actors share it. */
  isShared = false;
  /** Why the supervisor killed it, if it did. */
  killedFor: string | undefined;
  /** Its last words, if an uncaught error ended it. */
  fatal: Extract<FromExecutor, { kind: "fatal" }> | undefined;
  idleSince = performance.now();
  private child: ChildProcess | undefined;
  private socket: Socket | undefined;
  private killGroup = () => {};
  private gone = false;
  private readonly journal: number;
  private readonly writer = new FrameWriter<ToExecutor>();
  private readonly reader = new FrameReader<FromExecutor>((message) => this.listener.message(this, message));
  private corked = false;
  /** Since the journal was emptied. It holds no more than this, since all in it is also sent. */
  private receivedBytes = 0;

  constructor(
    readonly pool: string,
    scratch: string,
    private readonly launch: Promise<Launch>,
    private readonly listener: ExecutorListener,
  ) {
    this.spool = mkdtempSync(join(scratch, "executor-"));
    this.journal = openSync(join(this.spool, "journal"), "a+", 0o600);
    launch
      .then((ready) => this.spawn(ready))
      .catch((error: unknown) => this.gone || listener.message(this, { kind: "broken", failure: failureOf(error) }));
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** Returns false if the executor is behind with its reading. */
  send(message: ToExecutor): boolean {
    const { socket } = this;
    if (!socket) return true;
    if (!this.corked) {
      this.corked = true;
      socket.cork();
      process.nextTick(() => {
        this.corked = false;
        socket.uncork();
      });
    }
    return socket.write(this.writer.frame(message));
  }

  /** Delivers what is in the journal and has not come by the socket. Returns false if earlier messages are still there. */
  readJournal(): boolean {
    const bytes = Buffer.allocUnsafe(fstatSync(this.journal).size);
    return this.reader.recover(bytes.subarray(0, readSync(this.journal, bytes, 0, bytes.length, 0)));
  }

  /** Only while it has no work, when all in the journal has been delivered. */
  trimJournal(): void {
    if (this.gone || this.receivedBytes < JOURNAL_BYTES) return;
    this.receivedBytes = 0;
    ftruncateSync(this.journal);
  }

  /** Ends the process and all that it started. */
  kill(reason: string): void {
    this.retired = true;
    this.killedFor ??= reason;
    if (this.child) this.killGroup();
    else queueMicrotask(() => this.finish("was stopped"));
  }

  private spawn({ bundle, env, cwd }: Launch): void {
    if (this.killedFor !== undefined) return;
    // In a group of its own, so that Ctrl-C does not cut short a task that a drain would let finish.
    const child = spawn(process.execPath, [MAIN, bundle, this.spool, ...(tracer ? [TRACE_FLAG] : [])], {
      env,
      cwd,
      detached: true,
      stdio: ["ignore", "inherit", "inherit", "pipe", this.journal],
    });
    child.on("error", (error) => this.finish(`could not be started (${error.message})`));
    if (child.pid === undefined) return;
    this.child = child;
    this.killGroup = guard(child.pid, "SIGKILL");
    this.socket = child.stdio[LINK_FD] as Socket;
    this.socket.on("data", (chunk: Buffer) => {
      this.receivedBytes += chunk.length;
      this.safely(() => this.reader.push(chunk));
    });
    this.socket.on("drain", () => this.listener.drained(this)).on("error", () => {});
    child.on("exit", () => this.killGroup());
    child.on("close", (code, signal) => this.finish(describeExit(code, signal)));
    setTimeout(() => {
      const message = `The module did not finish loading in ${LOAD_MS / 1000} s.`;
      if (this.loaded || this.gone) return;
      this.listener.message(this, { kind: "broken", failure: { reason: "BROKEN_MODULE", message } });
    }, LOAD_MS).unref();
  }

  /** User code shares the process, and can write anything to its descriptors. */
  private safely(read: () => void): void {
    try {
      read();
    } catch (error) {
      this.fatal ??= { kind: "fatal", message: `The link to its supervisor broke: ${messageOf(error)}` };
      this.killGroup();
    }
  }

  private finish(how: string): void {
    if (this.gone) return;
    this.retired = true;
    this.safely(() => this.readJournal());
    this.gone = true;
    closeSync(this.journal);
    this.launch.then((launch) => launch.release()).catch(() => {});
    this.listener.exited(this, how);
  }
}

function describeExit(code: number | null, signal: NodeJS.Signals | null): string {
  if (signal === "SIGABRT") return "was aborted (SIGABRT), as happens when JavaScript runs out of memory";
  if (signal === "SIGKILL") return "was killed (SIGKILL), as happens when the machine runs out of memory";
  return signal ? `was ended by ${signal}` : `exited with code ${code}`;
}
