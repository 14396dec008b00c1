/** Settles as `promise` does, or rejects with the signal's reason as soon as it aborts. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    void promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `setTimeout` for any length of time; Node's own fires at once past 24 days. Returns the function that cancels it. */
export function after(delayMs: number, action: () => void): () => void {
  let timer: NodeJS.Timeout;
  const arm = (leftMs: number) => {
    const next = leftMs > LONGEST_TIMER_MS ? () => arm(leftMs - LONGEST_TIMER_MS) : action;
    timer = setTimeout(next, Math.min(leftMs, LONGEST_TIMER_MS));
  };
  arm(delayMs);
  return () => clearTimeout(timer);
}

/** Wakes one sleeper. A ring while nobody sleeps is kept, so "check, then sleep" misses nothing. */
export class Bell {
  private rung = false;
  private wake: (() => void) | undefined;

  ring(): void {
    this.rung = true;
    this.wake?.();
  }

  /** Returns when the bell has rung, the time is up or the signal aborts. */
  async sleep(timeoutMs: number, signal: AbortSignal): Promise<void> {
    if (!this.rung && !signal.aborted) {
      await new Promise<void>((resolve) => {
        const wake = () => {
          cancel();
          signal.removeEventListener("abort", wake);
          this.wake = undefined;
          resolve();
        };
        const cancel = after(timeoutMs, wake);
        signal.addEventListener("abort", wake);
        this.wake = wake;
      });
    }
    this.rung = false;
  }
}

/** Lets at most `size` actions run at once; the others wait their turn. */
export class Turnstile {
  private readonly waiting: (() => void)[] = [];
  private next = 0;

  constructor(private free: number) {}

  async pass<T>(action: () => Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await action();
    } finally {
      const wake = this.waiting[this.next];
      if (wake) this.next++;
      else [this.free, this.next, this.waiting.length] = [this.free + 1, 0, 0];
      wake?.();
    }
  }
}
