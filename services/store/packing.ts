import { Packr } from "msgpackr";

/** MessagePack as Lua's cmsgpack speaks it: plain maps, no extensions, and `undefined` left out. */
export const packer = new Packr({
  useRecords: false,
  variableMapSize: true,
  encodeUndefinedAsNil: true,
  int64AsType: "number",
});
