/** Keeps the failure of work that runs in the background from counting as unhandled before it is awaited. */
export function awaitedLater<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}
