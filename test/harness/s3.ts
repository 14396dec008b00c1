import { condaProgram } from "./programs.js";

export { startS3 } from "../../bench/s3.js";

/** Undefined where SeaweedFS is not installed: `describe.skipIf(!seaweedfs)`. */
export const seaweedfs = condaProgram("seaweedfs", "weed");
