import { checkOptionNames } from "../../core/checks.js";
import { FleetError, hasReason, invalid, quote } from "../../core/errors.js";
import { checkLimit, LIMITS } from "../../core/limits.js";
import { checkName } from "../../core/names.js";
import type { Plan } from "../../core/sequences/plan.js";
import * as core from "../../core/sequences/sequence.js";
import { planFromWire, sequenceToWire } from "../../core/sequences/wire.js";
import { Turnstile } from "../../core/signals.js";
import { type Duration, parseDuration, parseSize } from "../../core/units.js";
import { type Encoded, type EncodedValue, sizeOf } from "../../core/values/codec.js";
import type { DiagramFormat, Value } from "../../proto/gen/index.js";
import { ambient } from "../ambient.js";
import type { Argument } from "../call-types.js";
import { Cargo, encodeArgument, wholeReference } from "../client/spec.js";
import { currentClient } from "../connect.js";
import { waitLimits } from "../ref.js";
import type { RemoteFunction } from "../remote-function.js";
import { type ResultOptions, SequenceRun } from "./run.js";
import { Use, Variable, type VariableOptions } from "./variables.js";

export interface SequenceOptions {
  /** How calls are given to nodes. Default "AGENT": by the ordinary scheduler. */
  mapper?: core.Mapper;
  /** Also order any two calls that have scalars of the same type, unless both only read them. */
  conservative?: boolean;
  /** Start no call until all calls of the level before it are done. */
  barrier?: boolean;
}

export interface KeepOptions<Kept extends readonly Variable[]> {
  /** The variables whose final values come back. Default: every written variable whose final value no call reads. */
  keep?: Kept;
}

type ResultsOf<Kept extends readonly Variable[]> = {
  [V in Kept[number] as V["name"]]: V extends Variable<infer T> ? T : never;
};

export interface SequenceCall {
  /** Tells OPT_COMP how long the call takes and, by node ID, where that differs. Default: as measured. */
  lasts(duration: Duration, onNode?: Record<string, Duration>): void;
}

/** What `task()` and `remote()` return, whatever its types. */
type Callable = Omit<RemoteFunction<never, unknown>, "remote" | "run" | "options"> & {
  run: (...args: never) => unknown;
};
type Taken<F extends Callable> = Parameters<F["run"]>[number];

type Editable<T> = { -readonly [K in keyof T]: T[K] };

/** Calls on variables, written in order and run in parallel. Nothing is sent before `plan`, `run` or `submit`. */
export class Sequence {
  private readonly variables = new Map<string, [Variable, core.Variable<EncodedValue>]>();
  private readonly calls: core.Call<EncodedValue>[] = [];

  /** @internal */
  constructor(private readonly options: SequenceOptions) {}

  /** Declares a variable. With `undefined` as its initial value it has none, and a call must write it first. */
  variable<T = unknown, const Name extends string = string>(
    name: Name,
    initial?: T | Argument<T>,
    { size, ...traits }: VariableOptions = {},
  ): Variable<T, Name> {
    checkOptionNames(traits, ["external", "scalar", "size"], "A variable");
    if (this.variables.has(checkName(name, "A variable's name")))
      throw invalid(`Variable ${quote(name)} is declared twice.`);
    const variable = new Variable<T, Name>(name);
    const value = initial === undefined ? undefined : encodeArgument(initial, `variable ${quote(name)}`);
    const sizeBytes = size === undefined ? undefined : parseSize(size, "size");
    this.variables.set(name, [variable, { name, initial: value && { value }, sizeBytes, ...traits }]);
    return variable;
  }

  /**
   * Adds a call. The function gets the plain, `input` and `inout` arguments in order, and returns the `output` and
   * `inout` values in order: the value itself for one, an array for several.
   */
  call<F extends Callable>(remote: F, ...args: NoInfer<Taken<F> | Use<Taken<F>>>[]): SequenceCall {
    if (!remote?.call || typeof remote === "function") {
      throw invalid(`calls[${this.calls.length}] needs a function as task() or remote() returns it.`);
    }
    const { function: name, options, key, transient } = remote.call;
    const label = core.describeCall({ function: name, name: options?.name }, this.calls.length);
    if (key || transient) throw invalid(`${label}: a call in a sequence takes no key and is not transient.`);
    const toArgument = (argument: unknown, at: number): core.Argument<EncodedValue> => {
      if (argument instanceof Use) return { mode: argument.mode, variable: this.nameOf(argument.variable, label) };
      if (argument instanceof Variable) {
        throw invalid(`${label}: wrap variable ${quote(argument.name)} in input(), output() or inout().`);
      }
      return { mode: "PLAIN", value: encodeArgument(argument, `argument ${at} of ${label}`) };
    };
    const call: Editable<core.Call<EncodedValue>> = { function: name, options, args: args.map(toArgument) };
    this.calls.push(call);
    return {
      lasts(duration, onNode = {}) {
        call.durationMs = parseDuration(duration, "A duration");
        const byNode = Object.entries(onNode).map(
          ([node, there]) => [node, parseDuration(there, "A duration")] as const,
        );
        call.durationMsOnNode = byNode.length > 0 ? new Map(byNode) : undefined;
      },
    };
  }

  /** What a run would do now: the edges with their kinds, the levels, and the node of each call. Sends no values. */
  async plan(options: KeepOptions<readonly Variable[]> = {}): Promise<Plan> {
    return planFromWire((await this.askForPlan(options)).plan);
  }

  /** The plan as the source of a diagram. */
  async diagram(format: "mermaid" | "dot"): Promise<string> {
    if (format !== "mermaid" && format !== "dot")
      throw invalid(`A diagram is "mermaid" or "dot", not ${quote(String(format))}.`);
    const reply = await this.askForPlan({}, format === "dot" ? "DIAGRAM_FORMAT_DOT" : "DIAGRAM_FORMAT_MERMAID");
    return reply.diagram ?? "";
  }

  /** Stores the sequence, whole or not at all. The process may then exit, and come back with `sequenceRun(id)`. */
  async submit<const Kept extends readonly Variable[] = Variable[]>(
    options: KeepOptions<Kept> = {},
  ): Promise<SequenceRun<ResultsOf<Kept>>> {
    checkOptionNames(options, ["keep"], "submit()");
    return this.send(options.keep, false);
  }

  /** Submits the sequence and returns its results, which are then released. A timeout or a signal cancels it. */
  async run<const Kept extends readonly Variable[] = Variable[]>({
    keep,
    ...options
  }: KeepOptions<Kept> & ResultOptions = {}): Promise<ResultsOf<Kept>> {
    checkOptionNames(options, ["keep", "timeout", "signal", "onProgress"], "run()");
    waitLimits({ timeout: options.timeout, signal: options.signal }).signal?.throwIfAborted();
    // A task may be retried and ask again, so its sequence's results are released only when it ends.
    const inTask = ambient.inExecutor;
    const run = await this.send<ResultsOf<Kept>>(keep, inTask);
    for (const warning of run.warnings) process.emitWarning(warning, "FleetWarning");
    // Tidying up must not hide the outcome. What it misses finishes and expires as any task does.
    const tidy = async (cancel: boolean) => {
      if (cancel) await run.cancel();
      if (!inTask) await run.free();
    };
    try {
      const results = await run.result(options);
      await tidy(false).catch(() => {});
      return results;
    } catch (error) {
      if (hasReason(error, "UNAVAILABLE")) {
        throw new FleetError(error.reason, `${error.message} The sequence goes on: sequenceRun("${run.id}") finds it.`);
      }
      await tidy(true).catch(() => {});
      throw error;
    }
  }

  private async send<Results>(
    keep: readonly Variable[] | undefined,
    transient: boolean,
  ): Promise<SequenceRun<Results>> {
    const client = currentClient();
    const cargo = new Cargo();
    const sequence = this.toWire(keep, (value) => {
      const objectId = wholeReference(value);
      return objectId ? { objectId } : cargo.load(value);
    });
    checkLimit(cargo.bytes, LIMITS.messageBytes / 2, "Bytes of small values in one sequence");
    const request = { sequence, transient, ...client.nextSequence() };
    const uploads = new Turnstile(4);
    const upload = async ([wire, value]: [Value, Encoded]) => {
      wire.upload = await uploads.pass(() => client.transport.upload(value));
    };
    // The Refs among its values must be recorded before it is.
    await Promise.all([client.settled(), ...(cargo.uploads ?? []).map(upload)]);
    const { id = "", warnings } = await client.transport.call("SequenceService", "SubmitSequence", request);
    return new SequenceRun(id, warnings);
  }

  private askForPlan({ keep }: KeepOptions<readonly Variable[]>, diagram?: DiagramFormat) {
    const sequence = this.toWire(keep, (value) =>
      wholeReference(value) ? {} : { upload: { sizeBytes: sizeOf(value.value) } },
    );
    return currentClient().transport.call("SequenceService", "PlanSequence", { sequence, diagram });
  }

  private toWire(keep: readonly Variable[] | undefined, toValue: (value: EncodedValue) => Value) {
    const variables = [...this.variables.values()].map(([, declared]) => declared);
    const names = keep?.map((variable) => this.nameOf(variable, "keep"));
    return sequenceToWire({ ...this.options, variables, calls: this.calls, keep: names }, toValue);
  }

  private nameOf(variable: Variable, where: string): string {
    if (variable && this.variables.get(variable.name)?.[0] === variable) return variable.name;
    const what = variable instanceof Variable ? variable.name : String(variable);
    throw invalid(`${where}: ${quote(what)} is not a variable of this sequence. Pass what its variable() returned.`);
  }
}

export function sequence(options: SequenceOptions = {}): Sequence {
  checkOptionNames(options, ["mapper", "conservative", "barrier"], "A sequence");
  return new Sequence({ ...options, mapper: core.parseMapper(options.mapper ?? "AGENT") });
}
