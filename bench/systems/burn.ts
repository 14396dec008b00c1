/** Uses 1 ms of CPU time. By the wall clock, a process would also be credited for the time that it was not running. */
export function burnOneMs(): void {
  const start = process.cpuUsage();
  for (let used = { user: 0, system: 0 }; used.user + used.system < 1000; ) used = process.cpuUsage(start);
}
