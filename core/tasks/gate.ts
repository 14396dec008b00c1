/**
 * The one function that needs no deployment. The store ends such a task with the result `null` as soon as all that it
 * waits for is done, so it costs no node and no CPU. It lets many tasks, or a client, wait for many others.
 */
export const GATE = "taskfleet.gate";
