import { task } from "taskfleet";

export const common = task("common", (fail: boolean) => {
  if (fail) throw new Error("as asked");
});

export const rare = task("rare", () => {});
