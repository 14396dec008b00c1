import { FleetError } from "../../../core/errors.js";

export function missingObject(id: string, expired: boolean): FleetError {
  return expired
    ? new FleetError("OBJECT_EXPIRED", `Object ${id} was freed.`)
    : new FleetError("UNKNOWN_REFERENCE", `No object or task has the ID ${id}. It never existed here, or has expired.`);
}
